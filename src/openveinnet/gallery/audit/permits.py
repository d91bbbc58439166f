"""People's and groups' rules as they are stored, and the site's clock that they go by."""

import json
from datetime import datetime, tzinfo
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from sqlalchemy import Row, func, or_, select, union

from openveinnet.gallery.errors import GalleryError
from openveinnet.gallery.rules import Rules
from openveinnet.gallery.storage.records import Records
from openveinnet.gallery.storage.schema import groups, people, rules
from openveinnet.gallery.storage.settings import Settings
from openveinnet.support.errors import InputError

_DEFAULT = select(func.min(groups.c.id)).where(groups.c.is_default).correlate(None).scalar_subquery()
PEOPLE = (
    select(people, rules.c.rules, groups.c.name.label("group_name"), groups.c.rules.label("group_rules"))
    .outerjoin_from(people, rules)
    .outerjoin(groups, groups.c.id == func.coalesce(people.c.group_id, _DEFAULT))
)
"""Each person, with their own rules and the group that they go by."""


def effective(row: Row[Any]) -> Rules | None:
    """What doors go by, for a row of `PEOPLE`. None if it is damaged."""
    group_is_lost = row.group_id is not None and row.group_rules is None
    return None if group_is_lost else _combined(row.rules, row.group_rules)


@lru_cache(1024)
def _combined(own_text: str | None, group_text: str | None) -> Rules | None:
    own, group = parsed(own_text), parsed(group_text)
    return own.within(group) if own and group else None


def sound_rules(records: Records) -> dict[str, Rules]:
    """By name, the effective rules of everyone who has any, but those that are damaged."""
    limited = PEOPLE.where(or_(rules.c.rules.is_not(None), groups.c.rules.is_not(None)))
    return {row.name: found for row in records.connection.execute(limited).all() if (found := effective(row))}


def all_rules(records: Records) -> list[Rules]:
    """Each different set of rules that a person or a group has, but for damaged ones."""
    texts = records.connection.scalars(union(select(rules.c.rules), select(groups.c.rules))).all()
    return list(filter(None, map(parsed, texts)))


@lru_cache(4096)
def parsed(text: str | None) -> Rules | None:
    """The rules that this stored text holds, or None if it is damaged."""
    try:
        return Rules() if text is None else Rules(**json.loads(text))
    except (InputError, TypeError, ValueError):
        return None


def as_text(limits: Rules) -> str:
    return json.dumps(limits.to_dict())


def damaged(name: str) -> GalleryError:
    return GalleryError(f"the stored rules of {name} are damaged; clear them")


def site_zone(settings: Settings) -> tzinfo | None:
    """None stands for this machine's, as it does in `datetime`."""
    name = settings.time_zone
    if name and name[0] in "+-":  # a replica's, from a server whose zone has no name
        return datetime.strptime(name, "%z").tzinfo
    return ZoneInfo(name) if name else None


def zone_named(text: str) -> str:
    wanted = text.strip().replace(" ", "_").lower()
    for name in available_timezones() - {"localtime"}:
        if name.lower() == wanted:
            return name
    raise InputError(f"there is no time zone {text[:60]!r}; give a name such as Europe/Paris or UTC")
