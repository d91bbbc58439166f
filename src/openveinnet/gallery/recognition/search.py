"""Score a probe against a roster's references."""

from collections.abc import Iterator, Sequence

from openveinnet.compute.arrays import Bytes
from openveinnet.gallery.recognition.roster import Roster
from openveinnet.gallery.sensor import cohort
from openveinnet.gallery.storage.records import Reference, stacked

_FIRST = 16  # the nearest embeddings, among which a search nearly always ends
_BATCH = 512  # bounds the memory that a long search takes


class Scores:
    """One probe's scores with a roster's references. Each is computed only once."""

    def __init__(self, roster: Roster, probe: Bytes) -> None:
        self._roster, self._probe = roster, probe
        self._known: dict[int, float] = {}

    def of(self, references: Sequence[Reference]) -> list[float]:
        if new := list({r.id: r for r in references if r.id not in self._known}.values()):
            scores = self._roster.matcher.compare(self._probe[None], stacked(new))[0].tolist()
            self._known |= zip((reference.id for reference in new), scores, strict=True)
        return [self._known[reference.id] for reference in references]

    def rise(self, reference: Reference, *, suspect: bool = False) -> float:
        """How far the probe's scores with other fingers raise the threshold for this reference."""
        others = self._roster.cohort(reference.id, reference.owner)
        return cohort.rise(self._roster.thresholds, self.of(others), suspect=suspect)

    def rankings(self, ids: Sequence[int]) -> Iterator[list[tuple[float, Reference]]]:
        """Each person's best score, from the highest down: among the first few `ids`, then among all."""
        people: dict[int, tuple[float, Reference]] = {}
        for part in ids[:_FIRST], ids[_FIRST:]:
            for start in range(0, len(part), _BATCH):
                batch = self._roster.references(part[start : start + _BATCH])
                # Each call of the matcher costs as much as ten pairs, so the likely cohort goes along.
                first = [r for r in batch if r.id == ids[0]]
                likely = [other for r in first for other in self._roster.cohort(r.id, r.owner)]
                for score, reference in zip(self.of([*batch, *likely]), batch, strict=False):
                    if reference.person_id not in people or score > people[reference.person_id][0]:
                        people[reference.person_id] = score, reference
            if part and people:
                yield sorted(people.values(), key=lambda entry: -entry[0])
