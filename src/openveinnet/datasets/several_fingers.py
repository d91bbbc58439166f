"""Turn a protocol of single fingers into one in which a person presents several."""

from collections import Counter, defaultdict
from itertools import groupby

import numpy as np

from openveinnet.datasets.dataset import Dataset, natural
from openveinnet.datasets.protocol import Pairs, Side
from openveinnet.support.errors import InputError


def same_position_pairs(dataset: Dataset) -> Pairs:
    """All pairs that `with_fingers` can use: left index against left index, and so on."""
    sides = sorted((Side.of([capture]) for capture in dataset.captures), key=_position)
    return Pairs.joined(Pairs.among(list(alike)) for _, alike in groupby(sides, _position))


def with_fingers(pairs: Pairs, count: int) -> Pairs:
    """A side becomes the n-th probe, or the n-th reference, of each of `count` fingers of one person.

    The fingers' positions are taken `count` at a time, in natural order. Two such sides are a pair if each
    finger is listed against the one in its position. Attacks are left out.
    """
    pairs = pairs.only(~pairs.is_attack & pairs.shared(map(_position, pairs.sides)))
    positions = sorted({_position(side) for side in pairs.sides}, key=natural)
    places = {position: divmod(place, count) for place, position in enumerate(positions)}
    sides: dict[Side, int] = {}
    merged = []
    for used in pairs.probes, pairs.references:
        seen: Counter[str] = Counter()
        attempts = defaultdict(list)
        for place in sorted(set(used.tolist()), key=lambda place: _order(pairs.sides[place])):
            side = pairs.sides[place]
            attempts[side.person, places[_position(side)][0], seen[side.finger]].append(place)
            seen[side.finger] += 1
        numbers = np.full(len(pairs.sides), -1)
        for members in attempts.values():
            if len(members) == count:
                side = Side(tuple(pairs.sides[place].fingers[0] for place in members))
                numbers[members] = sides.setdefault(side, len(sides))
        merged.append(numbers[used])
    slots = np.array([places[_position(side)][1] for side in pairs.sides], np.int64)[pairs.probes]
    whole = (merged[0] >= 0) & (merged[1] >= 0)
    listed = np.unique(((merged[0] * len(sides) + merged[1]) * count + slots)[whole])
    codes, fingers = np.unique(listed // count, return_counts=True)
    if not (fingers == count).any():
        raise InputError(
            f"found no two attempts with the same {count} fingers; the dataset must name people, "
            "and call their fingers alike, such as 'left index'"
        )
    return Pairs(tuple(sides), *np.divmod(codes, len(sides))).only(fingers == count)


def _position(side: Side) -> str:
    """A finger's label is its person's, and then which finger it is."""
    return side.finger.removeprefix(side.person)


def _order(side: Side) -> list[tuple[list[str | int], str]]:
    first = side.captures[0]
    return [natural(label) for label in (side.finger, first.session or "", first.path.as_posix())]
