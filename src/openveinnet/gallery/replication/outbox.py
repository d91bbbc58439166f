"""A door's own log. It holds a person's tag in place of their name, and is sent to the server in order.

The server's receipt says where to go on. A restore may take it back, so events stay for a while after they
are sent. Events from elsewhere, which the door's locks rest on, have no holder and are never sent.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from sqlalchemy import ColumnElement, and_, delete, func, or_, select

from openveinnet.gallery.audit import events
from openveinnet.gallery.replication.messages import EVENTS_AT_ONCE, Delivery, Logged, Message
from openveinnet.gallery.sensor import rows
from openveinnet.gallery.storage.keys import Key
from openveinnet.gallery.storage.records import Records
from openveinnet.gallery.storage.schema import events as log

KEPT_DAYS = 30
"""So a gallery that is restored from a backup up to this old gets all its doors' events again."""

_CIPHERED = "?"
_OWN = log.c.holder.is_not(None)


class Place(Message):
    """How far the exchange of events has come."""

    receipt: float | None = None
    log_end: int | None = None
    left: dict[str, str] = {}  # noqa: RUF012
    """By tag, the names of those who have left the replica, until the events about them are sent."""


def ciphered(key: Key, name: str) -> str:
    """For a claim that names nobody in the replica. It is the same each time, so that a lock can count it."""
    return _CIPHERED + _cipher(key).encrypt(name.encode(), None).hex()


def after(receipt: float | None) -> ColumnElement[bool]:
    """The door's events that follow the one with this time, or all of them if none has it."""
    last = select(func.max(log.c.id)).where(_OWN, log.c.time == receipt).correlate(None).scalar_subquery()
    return and_(_OWN, log.c.id > func.coalesce(last, 0))


def unsent(records: Records, receipt: float | None, names: Mapping[str, str]) -> Delivery | None:
    query = select(log).where(after(receipt)).order_by(log.c.id).limit(EVENTS_AT_ONCE)
    found = records.connection.execute(query).all()
    if len(found) == EVENTS_AT_ONCE:  # events of one moment share a receipt, so they travel together
        found = [row for row in found if row.time != found[-1].time]
    logged = []
    for row in found:
        tag = None if (row.name or "").startswith(_CIPHERED) else row.name
        name = names.get(tag) if tag else row.name and _deciphered(records.key, row.name)
        logged.append(
            Logged(
                time=row.time,
                action=row.action,
                outcome=row.outcome,
                reason=row.reason,
                person=tag,
                name=name,
            )
        )
    return Delivery(after=receipt, events=logged) if logged else None


def take_news(records: Records, door: str, news: Sequence[Logged]) -> None:
    known = select(log.c.time, log.c.action).where(~_OWN, log.c.time >= min(each.time for each in news))
    had = {(row.time, row.action) for row in records.connection.execute(known).all()}
    for each in news:
        if (each.time, each.action) not in had:
            events.note(records, None, each.action, each.person, each.outcome, at=each.time)
            if each.action in map(rows.reset_action, (None, door)):
                rows.forget_reader(records, door)


def prune(records: Records, receipt: float | None, site_days: int | None) -> None:
    """Only what the server has confirmed goes, and never the event that its receipt stands for."""
    old = log.c.time < records.now() - 86400 * min(site_days or KEPT_DAYS, KEPT_DAYS)
    sent = and_(~after(receipt), log.c.time != (receipt or 0))
    records.connection.execute(delete(log).where(old, or_(~_OWN, sent)))


def _cipher(key: Key) -> AESSIV:
    return AESSIV(key.derived(("names in the log",), 64))


def _deciphered(key: Key, text: str) -> str | None:
    """None if it was logged under the door's former access key."""
    with suppress(InvalidTag, ValueError):
        return _cipher(key).decrypt(bytes.fromhex(text.removeprefix(_CIPHERED)), None).decode()
    return None
