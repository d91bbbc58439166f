"""The third schema. Its list of changes also holds those of names and rules, as rosters follow it."""

import json
import logging
import re
from contextlib import suppress

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_ENDS = re.compile(r"(\d+)(?:[:.](\d\d))?\s*[-–—−]\s*(\d+)(?:[:.](\d\d))?$")

log = logging.getLogger("openveinnet.gallery")


def upgrade() -> None:
    _mark_overnight_hours()
    _add_groups_and_cards()
    _add_door_health()


def _add_door_health() -> None:
    op.create_table(
        "door_health",
        sa.Column("door", sa.Text, primary_key=True),
        sa.Column("heard", sa.Double),
        sa.Column("receipt", sa.Double),
        sa.Column("replicates", sa.Boolean),
        *(sa.Column(part, sa.Text) for part in ("contact", "camera", "hook", "replica", "outputs")),
    )


def _add_groups_and_cards() -> None:
    op.create_table(
        "groups",
        sa.Column("id", _ID, primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("rules", sa.Text, nullable=False),
        sa.Column("is_default", sa.Boolean, nullable=False),
    )
    op.add_column("people", sa.Column("group_id", _ID, index=True))
    op.add_column("people", sa.Column("card", sa.Text))
    op.create_index("ix_people_card", "people", ["card"], unique=True)


def _mark_overnight_hours() -> None:
    """Hours such as 9:00-5:00 now need a +1 to run overnight. Stored ones keep their meaning."""
    connection = op.get_bind()
    stored = sa.text("SELECT person_id, name, rules FROM rules JOIN people ON id = person_id")
    for person_id, name, text in connection.execute(stored).all():
        with suppress(KeyError, TypeError, ValueError):  # damaged rules stay so
            rules = json.loads(text)
            if doubtful := [span for span in rules["hours"] if _is_doubtful(span)]:
                rules["hours"] = [f"{span}+1" if span in doubtful else span for span in rules["hours"]]
                update = sa.text("UPDATE rules SET rules = :rules WHERE person_id = :id")
                connection.execute(update, {"rules": json.dumps(rules), "id": person_id})
                log.warning(
                    "the hours %r of %s run overnight; check them with `gallery rules`", doubtful[0], name
                )


def _is_doubtful(span: str) -> bool:
    if not (match := _ENDS.search(span)):
        return False
    start, end = (60 * int(match[hour]) + int(match[hour + 1] or 0) for hour in (1, 3))
    return end < start < 13 * 60 and not (re.fullmatch("0[0-3]|0", match[3]) and match[4])
