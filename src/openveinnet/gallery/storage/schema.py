"""The tables as they are now. `migrations` says how to change them.

Ids are given out under the write lock, not by sequences, so that rows copy between databases as they are.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    column,
    select,
    table,
)

_ID = BigInteger().with_variant(Integer(), "sqlite")  # SQLite's own row id, which has 64 bits

metadata = MetaData()

gallery = Table(
    "gallery",
    metadata,
    Column("key_id", Text, primary_key=True),
    Column("settings", LargeBinary, nullable=False),
)
model = Table("model", metadata, Column("onnx", LargeBinary, nullable=False))
people = Table(
    "people",
    metadata,
    Column("id", _ID, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False, unique=True),
    Column("appearance", Text, index=True),  # see `gallery.lookalikes`
    Column("group_id", _ID, index=True),  # no foreign key, which SQLite cannot add to a table
    Column("card", Text, index=True, unique=True),
)
groups = Table(
    "groups",
    metadata,
    Column("id", _ID, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False, unique=True),
    Column("rules", Text, nullable=False),
    Column("is_default", Boolean, nullable=False),
)
captures = Table(
    "captures",
    metadata,
    Column("id", _ID, primary_key=True, autoincrement=False),
    Column("person_id", _ID, ForeignKey("people.id"), nullable=False, index=True),
    Column("finger", Text, nullable=False),
    Column("template", LargeBinary, nullable=False),
    Column("image", LargeBinary),
    Column("digest", Text),  # of the pixels, which tells a repeated capture even if its template differs
)
# What readers have seen lately. The reader is "" for callers without a key, and null for enrolments.
sightings = Table(
    "sightings",
    metadata,
    Column("id", Text, primary_key=True),
    Column("reader", Text, index=True),
    Column("person_id", _ID),
    Column("data", LargeBinary, nullable=False),
)
dirty_readers = Table(
    "dirty_readers",
    metadata,
    Column("reader", Text, primary_key=True),
    Column("since", Double, nullable=False),
)
# Each door's last report: by part, the code of its fault. `receipt` is the time of its last delivered event.
door_health = Table(
    "door_health",
    metadata,
    Column("door", Text, primary_key=True),
    Column("heard", Double),
    Column("receipt", Double),
    Column("replicates", Boolean),
    *(Column(part, Text) for part in ("contact", "camera", "hook", "replica", "outputs")),
)
# Whose name, captures, rules or card changed, in order. Every process follows it to keep its roster fresh.
changes = Table(
    "changes",
    metadata,
    Column("id", _ID, primary_key=True, autoincrement=False),
    Column("person_id", _ID, nullable=False),
    Column("token", Text),  # tells apart two changes that got one id, in a gallery and in its older copy
)
access_keys = Table(
    "access_keys",
    metadata,
    Column("holder", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("role", LargeBinary, nullable=False),
)
events = Table(
    "events",
    metadata,
    Column("id", _ID, primary_key=True, autoincrement=False),
    Column("time", Double, nullable=False, index=True),
    Column("holder", Text),
    Column("action", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("name", Text),
    Column("reason", Text),
    Index("ix_events_name", "name", "outcome", "time"),
    Index("ix_events_holder", "holder", "outcome", "time"),
)
rules = Table(
    "rules",
    metadata,
    Column(
        "person_id", _ID, ForeignKey("people.id", ondelete="CASCADE"), primary_key=True, autoincrement=False
    ),
    Column("rules", Text, nullable=False),
)
# The last event that each webhook has delivered.
bookmarks = Table(
    "bookmarks",
    metadata,
    Column("follower", Text, primary_key=True),
    Column("event_id", _ID, nullable=False),
)

VERSION = select(table("alembic_version", column("version_num")))
