"""People's rules as they are stored, and the site's clock that they go by."""

import json
from collections.abc import Sequence
from datetime import tzinfo
from zoneinfo import ZoneInfo, available_timezones

from sqlalchemy import bindparam, delete, insert, select

from openveinnet.errors import InputError
from openveinnet.gallery.errors import GalleryError
from openveinnet.gallery.rules import Rules
from openveinnet.gallery.storage import schema
from openveinnet.gallery.storage.records import Records
from openveinnet.gallery.storage.settings import Settings

_AT_ONCE = 500
_STORED = select(schema.people.c.name, schema.rules.c.rules).join_from(schema.people, schema.rules)
_OF_NAMES = _STORED.where(schema.people.c.name.in_(bindparam("names", expanding=True)))


def rules_of(records: Records, names: Sequence[str]) -> dict[str, Rules]:
    """Of those who have any."""
    found = {}
    for start in range(0, len(names), _AT_ONCE):
        for name, text in records.connection.execute(
            _OF_NAMES, {"names": names[start : start + _AT_ONCE]}
        ).all():
            if (rules := parsed(text)) is None:
                raise damaged(name)
            found[name] = rules
    return found


def sound_rules(records: Records) -> dict[str, Rules]:
    """By name, everyone's but those that are damaged."""
    rows = records.connection.execute(_STORED).all()
    return {name: rules for name, text in rows if (rules := parsed(text))}


def parsed(text: str) -> Rules | None:
    """None if they are damaged."""
    try:
        return Rules(**json.loads(text))
    except (InputError, TypeError, ValueError):
        return None


def damaged(name: str) -> GalleryError:
    return GalleryError(f"the stored rules of {name} are damaged; clear them")


def save(records: Records, name: str, rules: Rules) -> None:
    if (person_id := records.person_id(name)) is None:
        raise records.not_enrolled(name)
    records.connection.execute(delete(schema.rules).where(schema.rules.c.person_id == person_id))
    records.note_change(person_id)
    if rules != Rules():
        row = {"person_id": person_id, "rules": json.dumps(rules.to_dict())}
        records.connection.execute(insert(schema.rules), row)


def site_zone(settings: Settings) -> tzinfo | None:
    """None stands for this machine's, as it does in `datetime`."""
    name = settings.time_zone
    return ZoneInfo(name) if name else None


def zone_named(text: str) -> str:
    wanted = text.strip().replace(" ", "_").lower()
    for name in available_timezones() - {"localtime"}:
        if name.lower() == wanted:
            return name
    raise InputError(f"there is no time zone {text[:60]!r}; give a name such as Europe/Paris or UTC")
