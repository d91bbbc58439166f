"""What people lose and gain between two states of a gallery. None of it needs the key."""

from collections import Counter, defaultdict
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select

from openveinnet.gallery.audit import permits
from openveinnet.gallery.results import Gain, Loss, Restoration
from openveinnet.gallery.rules import Rules
from openveinnet.gallery.storage.schema import captures, people

Holdings = Counter[tuple[str, str, str | None]]
"""Captures by name, label and digest."""


def holdings(connection: Connection, *conditions: ColumnElement[bool]) -> Holdings:
    owners = select(people.c.name, captures.c.finger, captures.c.digest).join_from(people, captures)
    rows = connection.execute(owners.where(*conditions)).all()
    return Counter((name, finger, digest) for name, finger, digest in rows)


def losses(before: Holdings, after: Holdings) -> list[Loss]:
    lost, staying = Counter(name for name, *_ in (before - after).elements()), {name for name, *_ in after}
    return [Loss(name, count, name not in staying) for name, count in sorted(lost.items())]


def between(today: Connection, restored: Connection) -> Restoration:
    before, after = holdings(today), holdings(restored)
    old, new = ({row.name: row for row in each.execute(permits.PEOPLE).all()} for each in (today, restored))
    labels, present = defaultdict(set), {name for name, *_ in before}
    for name, label, _ in after - before:
        labels[name].add(label)
    fingerless = [Loss(name, 0, True) for name in sorted(old.keys() - new.keys() - present)]
    result = Restoration(losses(before, after) + fingerless)
    gains = (
        Gain(name, name not in present, tuple(sorted(labels[name])), _loosened(old.get(name), new[name]))
        for name in sorted(new)
    )
    result.gains = tuple(gain for gain in gains if gain.fingers or gain.loosened)
    return result


def _loosened(old: Row[Any] | None, new: Row[Any]) -> tuple[str, ...]:
    """Damaged rules let nobody in. A card that comes back may be one that was lost."""
    if old is None:
        return ()
    before, after = (permits.effective(row) or Rules(disabled=True) for row in (old, new))
    return before.loosened_by(after) + (("card",) if new.card and new.card != old.card else ())
