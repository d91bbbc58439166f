"""The first schema. Released scripts never change."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _id() -> sa.Column[int]:
    return sa.Column("id", _ID, primary_key=True, autoincrement=False)


def upgrade() -> None:
    op.create_table(
        "gallery",
        sa.Column("key_id", sa.Text, primary_key=True),
        sa.Column("settings", sa.LargeBinary, nullable=False),
    )
    op.create_table("model", sa.Column("onnx", sa.LargeBinary, nullable=False))
    op.create_table("people", _id(), sa.Column("name", sa.Text, nullable=False, unique=True))
    op.create_table(
        "captures",
        _id(),
        sa.Column("person_id", _ID, sa.ForeignKey("people.id"), nullable=False, index=True),
        sa.Column("finger", sa.Text, nullable=False),
        sa.Column("template", sa.LargeBinary, nullable=False),
        sa.Column("image", sa.LargeBinary),
    )
    op.create_table("changes", _id(), sa.Column("person_id", _ID, nullable=False))
    op.create_table(
        "access_keys",
        sa.Column("holder", sa.Text, primary_key=True),
        sa.Column("digest", sa.Text, nullable=False, unique=True),
        sa.Column("role", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "events",
        _id(),
        sa.Column("time", sa.Double, nullable=False, index=True),
        sa.Column("holder", sa.Text),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("name", sa.Text),
        sa.Index("ix_events_name", "name", "outcome", "time"),
        sa.Index("ix_events_holder", "holder", "outcome", "time"),
    )
