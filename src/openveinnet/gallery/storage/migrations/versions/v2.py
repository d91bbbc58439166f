"""The second schema. It only adds to the first."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("people", sa.Column("appearance", sa.Text, index=True))
    op.add_column("changes", sa.Column("token", sa.Text))
    op.add_column("captures", sa.Column("digest", sa.Text))
    op.create_table(
        "sightings",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("reader", sa.Text, index=True),
        sa.Column("person_id", _ID),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "dirty_readers",
        sa.Column("reader", sa.Text, primary_key=True),
        sa.Column("since", sa.Double, nullable=False),
    )
    op.add_column("events", sa.Column("reason", sa.Text))
    owner = sa.ForeignKey("people.id", ondelete="CASCADE")
    op.create_table(
        "rules",
        sa.Column("person_id", _ID, owner, primary_key=True, autoincrement=False),
        sa.Column("rules", sa.Text, nullable=False),
    )
    op.create_table(
        "bookmarks",
        sa.Column("follower", sa.Text, primary_key=True),
        sa.Column("event_id", _ID, nullable=False),
    )
