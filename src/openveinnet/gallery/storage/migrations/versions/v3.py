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
    _spell_out_night_hours()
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


def _spell_out_night_hours() -> None:
    """Hours that could be meant on the 12-hour clock are refused in this format.

    Stored ones keep their meaning: 9:00-5:00 becomes 9:00-5:00+1, and 1:00-5:00 becomes 01:00-5:00.
    """
    connection = op.get_bind()
    stored = sa.text("SELECT person_id, name, rules FROM rules JOIN people ON id = person_id")
    for person_id, name, text in connection.execute(stored).all():
        with suppress(KeyError, TypeError, ValueError):  # damaged rules stay so
            rules = json.loads(text)
            if doubtful := [span for span in rules["hours"] if _spelt_out(span) != span]:
                rules["hours"] = [_spelt_out(span) for span in rules["hours"]]
                update = sa.text("UPDATE rules SET rules = :rules WHERE person_id = :id")
                connection.execute(update, {"rules": json.dumps(rules), "id": person_id})
                log.warning(
                    "the hours %r of %s open at night; check them with `gallery rules`", doubtful[0], name
                )


def _spelt_out(span: str) -> str:
    if not (match := _ENDS.search(span)):
        return span
    start, end = (60 * int(match[hour]) + int(match[hour + 1] or 0) for hour in (1, 3))
    late_night = re.fullmatch("0[1-3]", match[3]) and match[4] and start - end >= 8 * 60
    if 60 <= end < start < 13 * 60 and not late_night:
        return f"{span}+1"
    if re.fullmatch("[1-4]", match[1]) and start < end < 12 * 60:
        return f"{span[: match.start()]}0{match[0]}"
    return span
