"""The second schema. It only adds to the first."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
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
