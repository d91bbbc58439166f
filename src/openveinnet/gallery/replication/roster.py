"""The roster of a replica, and how an update from the server changes it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from openveinnet.compute.arrays import Bytes
from openveinnet.gallery.recognition.roster import HeldRoster, Roster
from openveinnet.gallery.recognition.rosters import HELD, SHORTLIST, Rosters
from openveinnet.gallery.replication.file import TERMS, get, people_ids, put
from openveinnet.gallery.replication.messages import Listed, Sighted, Terms, Update
from openveinnet.gallery.sensor import rows
from openveinnet.gallery.storage.records import Records
from openveinnet.gallery.storage.settings import Settings


@dataclass(frozen=True, eq=False)
class DoorRoster(HeldRoster):
    """It holds only some people, but its searches are as strict as those of the whole gallery."""

    terms: Terms
    listed: Mapping[int, Listed | None]
    """By id. None stands for a damaged row."""

    def nearest(self, template: Bytes, count: int | None) -> tuple[list[int], int]:
        everyone = self.terms.references
        ids, held = super().nearest(template, count or (SHORTLIST if everyone > HELD else None))
        return ids, max(held, everyone)

    @cached_property
    def lacking(self) -> list[int]:
        """The ids of those whose templates are still to come."""
        return [number for number, listed in self.listed.items() if not (listed and listed.complete)]

    @cached_property
    def names(self) -> dict[str, str]:
        """By tag."""
        return {each.tag: each.member.name for each in self.listed.values() if each}


class DoorRosters(Rosters):
    def _followed(self, records: Records, earlier: Roster | None) -> Roster:
        if (terms := get(records, TERMS, Terms)) is None:
            raise self._store.tampered("settings")
        ids, listed = people_ids(records), {}
        if (
            isinstance(earlier, DoorRoster)
            and (changed := records.changed_since(earlier.revision)) is not None
        ):
            listed = {number: earlier.listed[number] for number in (ids & earlier.listed.keys()) - changed}
        listed |= {number: get(records, number, Listed) for number in ids - listed.keys()}
        members = {number: each.member for number, each in listed.items() if each}
        return DoorRoster(records.revision, self._store.matcher(records), members, terms, listed)


def apply(records: Records, update: Update, before: DoorRoster | None) -> dict[str, str]:
    """Within the caller's write, so that a door has all of an update or none of it.

    Returns the names of those who have left the replica, by tag.
    """
    had, new = before.listed if before else {}, {each.member.id: each for each in update.people}
    gone = (had.keys() if update.asked is None else had.keys() & update.asked) - new.keys()
    left, refingered = {}, set()
    for number in gone | new.keys():
        old = had.get(number)
        listed = _completed(new[number], old) if number in new else None
        if listed is None or listed != old:
            put(records, number, listed)
            records.note_change(number)
        if old and (listed is None or listed.tag != old.tag):
            left[old.tag] = old.member.name
        if old and listed and listed.prints != old.prints:
            refingered.add(number)
    put(records, TERMS, update.terms)
    records.note_change(TERMS)

    settings = Settings.from_bytes(update.terms.settings)
    if before and Settings.from_bytes(before.terms.settings).forgotten != settings.forgotten:
        # The server has erased some finger: of one of these people, or of a stranger to this door.
        gone |= {TERMS, *refingered}
    for number in gone:
        rows.forget_person(records, number)
    if settings.gallery_id != records.settings.gallery_id:
        rows.forget_reader(records, None)
    # The log must not expire here, as the server may not have it yet.
    records.save_settings(replace(settings, log_days=None, forgotten=records.settings.forgotten))
    _keep_sightings(records, update.sightings)
    return left


def sighting_keys(records: Records) -> list[str]:
    """The keys of the enrolments' sightings that are stored here."""
    return rows.ids_by_pool(records, "").get(None, [])


def _completed(listed: Listed, old: Listed | None) -> Listed:
    """Fill in the templates that the door already has, if they are still the person's."""
    if listed.complete or not (old and old.complete and old.prints == listed.prints):
        return listed
    references = tuple(replace(reference, name=listed.member.name) for reference in old.member.references)
    member = replace(listed.member, references=references)
    return listed.model_copy(update={"member": member, "complete": True})


def _keep_sightings(records: Records, sightings: Mapping[str, Sighted | None]) -> None:
    had = set(sighting_keys(records))
    rows.delete_ids(records, had - sightings.keys())
    for key, sighted in sightings.items():
        if sighted and key not in had:
            rows.write_bytes(records, key, None, sighted.person_id, sighted.data)
