"""Find pairs of mislabelled captures that have changed places."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from openveinnet.datasets import Capture
from openveinnet.inspection.suspects import Suspect

Pair = tuple[Capture, Capture]


@dataclass(frozen=True)
class Swap:
    """Two captures, or two such pairs if either may be the swap."""

    pairs: tuple[Pair, ...]


def find_swaps(suspects: list[Suspect], captures: Sequence[Capture]) -> tuple[list[Swap], list[Suspect]]:
    """The likely swaps, and the suspects that are left when those are taken for true.

    If two fingers of two captures swap one, all four look wrong, and swapping the other two would mend it as
    well. No score can tell which it was, so both are given, unless the files are named for their fingers.
    """
    places = {capture: place for place, capture in enumerate(captures)}
    resembled = {suspect.capture: suspect.resembles for suspect in suspects if suspect.resembles}
    instead = {suspect.capture: suspect.instead for suspect in suspects if suspect.instead}
    candidates = [
        (one, other)
        for one, other in combinations(sorted(resembled, key=places.__getitem__), 2)
        if (resembled[one].finger, resembled[other].finger) == (other.finger, one.finger)
        and resembled[one] != other
        and resembled[other] != one
    ]
    swaps: list[Swap] = []
    taken: set[Capture] = set()
    for one, other in sorted(candidates, key=_named_crosswise, reverse=True):
        if taken & {one, other}:
            continue
        pairs = [(one, other)]
        if one in instead and other in instead:
            pairs.append((instead[other], instead[one]))
        taken.update(*pairs)
        if _named_crosswise(pairs[0]):
            cleared = {capture for pair in pairs[1:] for capture in pair}
            suspects = [replace(s, instead=None) if s.capture in pairs[0] else s for s in suspects]
            suspects, pairs = [s for s in suspects if s.capture not in cleared], pairs[:1]
        swaps.append(Swap(tuple(pairs)))
    return swaps, suspects


def _named_crosswise(pair: Pair) -> bool:
    """Whether each file's name holds the other's label, and not its own, as `b_1.png` in the folder `a`."""
    return all(
        _words(other.finger) < (name := _words(capture.path.stem)) and not _words(capture.finger) <= name
        for capture, other in (pair, pair[::-1])
    )


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))
