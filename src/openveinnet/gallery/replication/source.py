"""The server's side of a replica. It keeps no more of a door than the receipt for its events."""

import hashlib
import time
from collections.abc import Collection, Iterator
from dataclasses import fields, replace

from sqlalchemy import and_, or_, select

from openveinnet.gallery.audit import door_health, events, lockout
from openveinnet.gallery.audit.policy import AttemptPolicy
from openveinnet.gallery.errors import GalleryError
from openveinnet.gallery.machine_zone import machine_zone
from openveinnet.gallery.recognition.roster import Member
from openveinnet.gallery.recognition.rosters import members
from openveinnet.gallery.replication.messages import (
    TEMPLATES_AT_ONCE,
    Delivery,
    Listed,
    Logged,
    ModelFile,
    Position,
    Pulse,
    Receipt,
    Sighted,
    Terms,
    Update,
    Wish,
)
from openveinnet.gallery.sensor import health, rows
from openveinnet.gallery.storage import schema
from openveinnet.gallery.storage.database import soon
from openveinnet.gallery.storage.records import Records, Revision
from openveinnet.gallery.storage.schema import changes, people
from openveinnet.gallery.storage.store import Store
from openveinnet.support.errors import InputError

_ACTIONS = {"verify", "identify", "lock name", "lock door", "sensor", *door_health.PARTS}
"""A door can put nothing else in the log."""
_PEOPLE_AT_ONCE = 128  # a read holds up every commit
_ENROLMENTS = (
    select(schema.sightings.c.id, schema.sightings.c.person_id)
    .where(schema.sightings.c.reader.is_(None))
    .order_by(schema.sightings.c.id)
)


class Source:
    """A gallery, as the door with this name may see it."""

    def __init__(self, store: Store, door: str, policy: AttemptPolicy) -> None:
        self._store, self._door = store, door
        self._policy = AttemptPolicy(**{f.name: getattr(policy, f.name) for f in fields(AttemptPolicy)})

    def pulse(self, log_end: int | None) -> Pulse:
        """What is new for this door. `log_end` is where the log ended in the last pulse that it got."""
        with self._store.records(deadline=soon()) as records:
            end = records.last_id(schema.events)
            return Pulse(
                door=self._door,
                now=time.time(),
                version=self._version(records),
                receipt=door_health.receipt(records, self._door),
                log_end=end,
                news=[] if log_end == end else self._news(records, log_end if (log_end or 0) < end else None),
            )

    def update(self, wish: Wish) -> Update:
        """Everyone who has changed, with as many templates as fit. The door asks again for the others."""
        with self._store.records(deadline=soon()) as records:
            terms, changed = self._terms(records), _changed(records, wish.position)
            asked = None if changed is None else list(dict.fromkeys([*sorted(changed), *wish.people]))
            ids = list(records.connection.scalars(select(people.c.id)).all()) if asked is None else asked
            sightings = dict(self._sightings(records, wish.sightings))
        listed, room = [], TEMPLATES_AT_ONCE
        for start in range(0, len(ids), _PEOPLE_AT_ONCE):
            with self._store.records(deadline=soon()) as records:
                if records.settings.edition != terms.position.edition:
                    raise GalleryError("the gallery was replaced while a door was reading it")
                for member, tag in self._allowed(records, ids[start : start + _PEOPLE_AT_ONCE]):
                    listed.append(_listed(member, tag, complete=room > 0))
                    room -= len(member.references)
        return Update(terms=terms, asked=asked, people=listed, sightings=sightings)

    def model(self) -> ModelFile:
        with self._store.records(deadline=soon()) as records:
            return ModelFile(onnx=self._store.model_data(records))

    def receive(self, delivery: Delivery) -> tuple[Receipt, list[Logged]]:
        """Log the events that are new, unless a restore has opened a gap before them.

        Returns the receipt from which the door must go on, and the events that were logged.
        """
        if odd := {event.action for event in delivery.events} - _ACTIONS:
            raise InputError(f"a door cannot log {min(odd)[:40]!r}")
        log, door = schema.events, self._door
        times = [event.time for event in delivery.events]
        known = select(log.c.time, log.c.action).where(log.c.time.in_(times), log.c.holder == door)
        with self._store.records(write=True, deadline=soon()) as records:
            if delivery.after != (receipt := door_health.receipt(records, door)):
                return Receipt(time=receipt), []
            have = {(row.time, row.action) for row in records.connection.execute(known).all()}
            new = [
                e for key, e in {(e.time, e.action): e for e in delivery.events}.items() if key not in have
            ]
            for event in new:
                self._log(records, event)
            door_health.save_receipt(records, door, times[-1])
            events.expire(records)
        return Receipt(time=times[-1]), new

    def _log(self, records: Records, event: Logged) -> None:
        if event.action == "sensor":
            since = None if event.outcome == "clean" else event.time
            health.mark(records, self._door, since)
        name = _name_now(records, event)
        events.note(records, self._door, event.action, name, event.outcome, event.reason, at=event.time)

    def _version(self, records: Records) -> str:
        enrolments = [tuple(row) for row in records.connection.execute(_ENROLMENTS).all()]
        return hashlib.sha256(
            repr((records.revision, self._policy, enrolments, _zone(records))).encode()
        ).hexdigest()

    def _terms(self, records: Records) -> Terms:
        settings, change, token = records.revision
        shared = replace(
            settings, server_key="", time_zone=_zone(records), doors=(settings.door(self._door),)
        )
        return Terms(
            version=self._version(records),
            position=Position(edition=settings.edition, change=change, token=token),
            settings=shared.to_bytes(),
            policy=self._policy,
            references=records.count(schema.captures),
        )

    def _allowed(self, records: Records, ids: Collection[int]) -> Iterator[tuple[Member, str]]:
        """Those of these people who may use the door, each with their tag."""
        found = members(records, people.c.id.in_(ids))
        births = select(changes.c.id, changes.c.token).where(changes.c.id.in_(ids))
        tokens = {row.id: row.token for row in records.connection.execute(births).all()}
        for number in ids:
            if (member := found.get(number)) and member.rules and member.rules.opens(self._door):
                yield member, f"{number}:{tokens.get(number) or ''}"

    def _sightings(self, records: Records, had: Collection[str]) -> Iterator[tuple[str, Sighted | None]]:
        owners = {row.id: row.person_id for row in records.connection.execute(_ENROLMENTS).all()}
        allowed = {member.id for member, _ in self._allowed(records, set(filter(None, owners.values())))}
        for key, person_id in owners.items():
            if person_id in allowed and key in had:
                yield key, None
            elif person_id in allowed and (data := rows.read_bytes(records, key)[1]):
                yield key, Sighted(person_id=person_id, data=data)

    def _news(self, records: Records, after: int | None) -> list[Logged]:
        """Only about people who may use the door, or about the door itself."""
        log, door = schema.events, self._door
        recent = log.c.time > time.time() - self._policy.lockout_seconds
        which = and_(recent, lockout.from_elsewhere(door))
        if after is not None:
            which = and_(
                log.c.id > after,
                or_(which, log.c.action.in_([rows.reset_action(None), rows.reset_action(door)])),
            )
        found = records.connection.execute(
            select(log.c.time, log.c.action, log.c.outcome, log.c.name, people.c.id)
            .outerjoin_from(log, people, people.c.name == log.c.name)
            .where(which)
            .order_by(log.c.id)
        ).all()
        tags = {member.id: tag for member, tag in self._allowed(records, {row.id for row in found if row.id})}
        return [
            Logged(time=row.time, action=row.action, outcome=row.outcome, person=tags.get(row.id))
            for row in found
            if row.id in tags or (row.name is None and row.outcome == "done")
        ]


def _zone(records: Records) -> str:
    """Until the site has one, a door goes by the server's, and not by its own."""
    return records.settings.time_zone or machine_zone()


def _changed(records: Records, position: Position | None) -> set[int] | None:
    if position is None:
        return None
    settings = replace(records.settings, edition=position.edition)
    return records.changed_since(Revision(settings, position.change, position.token))


def _listed(member: Member, tag: str, *, complete: bool) -> Listed:
    digest = hashlib.sha256()
    for reference in member.references:
        digest.update(repr((reference.id, reference.finger)).encode() + reference.template)
    references = tuple(replace(reference, digest=None) for reference in member.references if complete)
    damage = member.damage and f"a template of {member.name} is damaged in the server's gallery"
    shown = replace(member, references=references, damage=damage)
    return Listed(member=shown, tag=tag, prints=digest.hexdigest(), complete=complete)


def _name_now(records: Records, event: Logged) -> str | None:
    """None for someone who has been erased since. A person's id is that of the change that made them.

    A door logs a card that it does not know under its number. If that opens other doors, it is left out.
    """
    if event.person:
        number, _, token = event.person.partition(":")
        birth = records.connection.execute(select(changes.c.token).where(changes.c.id == int(number))).first()
        if birth and (birth.token or "") == token:
            name: str | None = records.connection.scalar(
                select(people.c.name).where(people.c.id == int(number))
            )
            return name
    kind, _, card = (event.name or "").partition(" ")
    is_held = kind == "card" and records.connection.scalar(select(people.c.id).where(people.c.card == card))
    return None if is_held else event.name
