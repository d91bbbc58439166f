"""Find pairs of mislabelled captures that have changed places."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import combinations

from openveinnet.datasets import Capture
from openveinnet.inspection.suspects import Suspect

Swap = tuple[Capture, Capture]


def find_swaps(suspects: list[Suspect], captures: Sequence[Capture]) -> tuple[list[Swap], list[Suspect]]:
    """The likely swaps, and the suspects that are left when those are taken for true.

    If two fingers of two captures swap one, all four look wrong, and swapping the other two would mend it as
    well. No score can tell which it was, so the files' names decide, and then their order.
    """
    sizes, places = Counter(capture.finger for capture in captures), {c: i for i, c in enumerate(captures)}
    resembled = {suspect.capture: suspect.resembles for suspect in suspects if suspect.resembles}
    candidates = [
        (one, other)
        for one, other in combinations(sorted(resembled, key=places.__getitem__, reverse=True), 2)
        if (resembled[one].finger, resembled[other].finger) == (other.finger, one.finger)
        and resembled[one] != other
        and resembled[other] != one
    ]
    swaps: list[Swap] = []
    cleared: set[Capture] = set()
    for one, other in sorted(candidates, key=_named_crosswise, reverse=True):
        if not {one, other} & cleared.union(*swaps):
            swaps.append((other, one))
            cleared |= {each for each in (resembled[one], resembled[other]) if sizes[each.finger] == 2}
    return swaps, [suspect for suspect in suspects if suspect.capture not in cleared]


def _named_crosswise(swap: Swap) -> int:
    """How much more each path has of the other's label than of its own."""
    total = 0
    for capture, other in swap, swap[::-1]:
        words = _words(" ".join(capture.path.parts[-3:]))
        total += len(words & _words(other.finger)) - len(words & _words(capture.finger))
    return total


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))
