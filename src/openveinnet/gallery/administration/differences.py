"""What people lose and gain between two states of a gallery. None of it needs the key."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from sqlalchemy import ColumnElement, Connection, select

from openveinnet.gallery.results import Gain, Loss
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


def gains(
    before: Holdings, after: Holdings, old_rules: Mapping[str, Rules], new_rules: Mapping[str, Rules]
) -> tuple[Gain, ...]:
    labels, present, unlimited = defaultdict(set), {name for name, *_ in before}, Rules()
    for name, label, _ in after - before:
        labels[name].add(label)
    found = []
    for name in sorted({name for name, *_ in after} & (labels.keys() | old_rules.keys())):
        loosened = old_rules.get(name, unlimited).loosened_by(new_rules.get(name, unlimited))
        if labels[name] or loosened:
            found.append(Gain(name, name not in present, tuple(sorted(labels[name])), loosened))
    return tuple(found)
