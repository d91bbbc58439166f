"""A protocol says which captures are compared with which. These are the ones that a dataset itself gives."""

import logging
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from openveinnet.compute.arrays import Bools, Ints
from openveinnet.datasets.dataset import Capture, Dataset
from openveinnet.datasets.delimited import loosely
from openveinnet.datasets.vocabulary import GROUPS, ROLES, word
from openveinnet.support.errors import InputError

MAX_PAIRS = 20_000_000  # they are held in memory
LISTED, DEV, EVAL = "listed", "dev", "eval"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Side:
    """A probe or a reference: one or more fingers of a person, each in one or more captures."""

    fingers: tuple[tuple[Capture, ...], ...]
    is_fake: bool = False

    @classmethod
    def of(cls, captures: Iterable[Capture], is_fake: bool = False) -> "Side":
        return cls((tuple(captures),), is_fake)

    @property
    def captures(self) -> list[Capture]:
        return [capture for finger in self.fingers for capture in finger]

    @property
    def person(self) -> str:
        return self.fingers[0][0].person

    @property
    def finger(self) -> str:
        return "+".join(captures[0].finger for captures in self.fingers)


@dataclass(frozen=True)
class Pairs:
    """Each pair's probe and reference, as places in `sides`."""

    sides: tuple[Side, ...]
    probes: Ints
    references: Ints

    @classmethod
    def crossing(cls, probes: Sequence[Side], references: Sequence[Side]) -> "Pairs":
        """Each probe against each reference, but a fake only against the finger that it imitates."""
        check_size(len(probes) * len(references))
        rows, columns = np.indices((len(probes), len(references))).reshape(2, -1)
        pairs = cls((*probes, *references), rows, len(probes) + columns)
        return pairs.only(pairs.same_finger | ~pairs.is_attack)

    @classmethod
    def among(cls, sides: Sequence[Side]) -> "Pairs":
        """Each unordered pair once, with the earlier side as its reference."""
        check_size(len(sides) * (len(sides) - 1) // 2)
        references, probes = np.triu_indices(len(sides), 1)
        return cls(tuple(sides), probes, references)

    @classmethod
    def joined(cls, parts: Iterable["Pairs"]) -> "Pairs":
        places: dict[Side, int] = {}
        probes, references = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        for part in parts:
            moved = np.array([places.setdefault(side, len(places)) for side in part.sides], np.int64)
            probes.append(moved[part.probes])
            references.append(moved[part.references])
            check_size(sum(map(len, probes)))
        return cls(tuple(places), np.concatenate(probes), np.concatenate(references))

    def __len__(self) -> int:
        return len(self.probes)

    def only(self, chosen: Bools) -> "Pairs":
        """Some of the pairs, and only the sides that they use."""
        used, places = np.unique([self.probes[chosen], self.references[chosen]], return_inverse=True)
        return Pairs(tuple(self.sides[place] for place in used), *places.reshape(2, -1))

    def shared(self, labels: Iterable[Hashable]) -> Bools:
        """Where a pair's two sides have the same of `labels`, which has one for each side."""
        numbers: dict[Hashable, int] = {}
        numbered = np.array([numbers.setdefault(label, len(numbers)) for label in labels], np.int64)
        return np.asarray(numbered[self.probes] == numbered[self.references])

    @cached_property
    def same_finger(self) -> Bools:
        return self.shared(side.finger for side in self.sides)

    @cached_property
    def is_attack(self) -> Bools:
        return np.array([side.is_fake for side in self.sides], bool)[self.probes]


Protocol = Mapping[str, Pairs]
"""The groups `dev` and `eval`, or the single group `listed`."""


def grouped(groups: Mapping[str, Pairs]) -> Protocol:
    """With only one of the two groups, there is nothing to tell apart."""
    return (
        {DEV: groups[DEV], EVAL: groups[EVAL]} if len(groups) > 1 else {LISTED: Pairs.joined(groups.values())}
    )


def check_size(pairs: int) -> None:
    if pairs > MAX_PAIRS:
        raise InputError(f"the protocol has {pairs:,} pairs or more; the limit is {MAX_PAIRS:,}")


def manifest_protocol(dataset: Dataset) -> Protocol | None:
    """What the columns `role`, `group` and `template` say, if they speak of a protocol."""
    roles, groups = _meanings(dataset, "role", ROLES), _meanings(dataset, "group", GROUPS)
    if not roles and not groups:
        return None
    everything, fakes = [*dataset.captures, *dataset.fakes], set(dataset.fakes)
    templates = dataset.columns.get("template", {})

    def sides(captures: list[Capture], role: str) -> list[Side]:
        """Without a template's name, a finger has one reference, and each probe stands alone."""
        found: dict[Hashable, list[Capture]] = {}
        for capture in captures:
            if roles.get(capture) == role:
                name = templates.get(capture.path) or (capture.path if role == "probe" else None)
                found.setdefault((capture.finger, name, capture in fakes), []).append(capture)
        return [Side.of(members, members[0] in fakes) for members in found.values()]

    def pairs(captures: list[Capture]) -> Pairs:
        if not roles:
            return _all_pairs(captures, fakes)
        return Pairs.crossing(sides(captures, "probe"), sides(captures, "enrol"))

    if fake := next((fake for fake in dataset.fakes if roles.get(fake) == "enrol"), None):
        raise InputError(f"{fake.path} is an attack, so it can probe but not enrol")
    names = [name for name in (DEV, EVAL) if name in groups.values()] or [LISTED]
    return grouped({name: pairs([c for c in everything if groups.get(c, LISTED) == name]) for name in names})


def halves(dataset: Dataset) -> Protocol:
    """All pairs among the first half of the people for development, and among the rest for evaluation."""
    first = set(dataset.people[: len(dataset.people) // 2])
    everything, fakes = [*dataset.captures, *dataset.fakes], set(dataset.fakes)
    return {
        name: _all_pairs([c for c in everything if (c.person in first) == (name == DEV)], fakes)
        for name in (DEV, EVAL)
    }


def attack_pairs(captures: Iterable[Capture], fakes: Iterable[Capture]) -> Pairs:
    """Each fake against each real capture of its finger."""
    real = {finger: [Side.of([c]) for c in found] for finger, found in groupby(captures, lambda c: c.finger)}
    return Pairs.joined(
        Pairs.crossing([Side.of([fake], True) for fake in found], real.get(finger, []))
        for finger, found in groupby(fakes, lambda fake: fake.finger)
    )


def _all_pairs(captures: list[Capture], fakes: set[Capture]) -> Pairs:
    real = [capture for capture in captures if capture not in fakes]
    attacks = attack_pairs(real, (capture for capture in captures if capture in fakes))
    return Pairs.joined([Pairs.among([Side.of([capture]) for capture in real]), attacks])


def _meanings(dataset: Dataset, column: str, words: Mapping[str, str]) -> dict[Capture, str]:
    """Empty for a column that is about something else, such as a `group` of patients and controls."""
    cells = dataset.columns.get(column, {})
    listed = {c: cells[c.path] for c in (*dataset.captures, *dataset.fakes) if c.path in cells}
    meanings = {cell: words.get(word(loosely(cell))) for cell in set(listed.values())}
    found = {capture: meaning for capture, cell in listed.items() if (meaning := meanings[cell])}
    kinds = set(found.values()) - {"train"}
    strange = next((capture for capture in listed if capture not in found), None)
    if strange and len(kinds) > 1:
        choices = ", ".join(dict.fromkeys(words.values()))
        raise InputError(f"{strange.path} has the {column} {listed[strange]!r}; write {choices}, or nothing")
    if strange and kinds:
        log.warning("the column %s is not read as a protocol's, as it has %r", column, listed[strange])
    return found if len(kinds) > 1 or (kinds and not strange and column == "group") else {}
