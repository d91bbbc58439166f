"""The third schema. Changes of names and rules are listed too, which older programs would not do."""

revision = "3"
down_revision = "2"


def upgrade() -> None:
    pass
