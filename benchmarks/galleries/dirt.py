"""Doors through dirty windows: `python -m benchmarks.galleries.dirt SDUMLA`.

Each site enrols two captures of each finger, and is then tried from its first attempt on, with no
calibration. A stranger comes first, and then the enrolled and strangers in a seeded order. A finger that
cannot be enrolled, even at a second try after the others, counts as missed. The whole table takes a
few minutes of one core.
"""

import argparse
import math
import shutil
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.common import figure, scratch_folder
from benchmarks.matching.patterns import PATTERNS, through
from openveinnet import CaptureRefusedError, Gallery, load_dataset
from openveinnet.capture import read_capture
from openveinnet.gallery import ConflictError

# Whether the window is dirty at enrolment, and whether it is dirty at the door.
CASES = {"always": (True, True), "arrives": (False, True), "wiped": (True, False)}

_PROBES = (3, 5, 2, 4)  # the captures of an enrolled finger that come to the door

read = cache(read_capture)


@dataclass(frozen=True)
class Site:
    fingers: list[list[Path]]
    """Each is enrolled under its place in this list."""
    attempts: list[tuple[str | None, Path]]


@dataclass
class Counts:
    found: list[bool] = field(default_factory=list)
    named: list[bool] = field(default_factory=list)
    """Each stranger's attempt, and each of the enrolled who got another's name."""
    repeated: int = 0


def draw_site(fingers: list[list[Path]], size: int, attempts: int, seed: int) -> Site:
    rng = np.random.default_rng([seed, size])
    shuffled = [fingers[place] for place in rng.permutation(len(fingers))]
    own = [(str(n), paths[shot]) for shot in _PROBES for n, paths in enumerate(shuffled[:size])]
    own = own[:attempts]
    first, *others = [(None, paths[-1]) for paths in shuffled[size:][: len(own)]]
    later = [*own, *others]
    return Site(shuffled[:size], [first, *(later[place] for place in rng.permutation(len(later)))])


def enrol(path: Path, site: Site, pattern: str | None, matcher: str) -> int:
    """Returns how many enrolments were refused at the first try."""
    waiting = {
        n: [through(pattern, read(each)) for each in paths[:2]] for n, paths in enumerate(site.fingers)
    }
    refused = []
    with Gallery(path, create=True, matcher=matcher) as gallery:
        for _ in range(2):
            for name in list(waiting):
                with suppress(CaptureRefusedError, ConflictError):
                    gallery.enroll(str(name), waiting[name])
                    del waiting[name]
            refused.append(len(waiting))
    return refused[0]


def visit(path: Path, site: Site, pattern: str | None, counts: Counts) -> None:
    with Gallery(shutil.copy(path, path.with_name("door.db"))) as gallery:
        for name, capture in site.attempts:
            answer = None
            with suppress(CaptureRefusedError):
                answer = gallery.identify(through(pattern, read(capture))).name
            if name:
                counts.found.append(answer == name)
            if not name or answer not in (None, name):
                counts.named.append(answer is not None)


def measure(sites: list[Site], folder: Path, options: argparse.Namespace) -> None:
    def place(number: int, pattern: str | None) -> Path:
        return folder / f"{number}-{pattern}.db"

    @cache
    def enrolled(number: int, pattern: str | None) -> int:
        return enrol(place(number, pattern), sites[number], pattern, options.matcher)

    for pattern, case in product(options.patterns, options.cases):
        counts = Counts()
        before, after = (pattern if is_dirty else None for is_dirty in CASES[case])
        for number, site in enumerate(sites):
            counts.repeated += enrolled(number, before)
            visit(place(number, before), site, after, counts)
        figure(
            f"{len(sites[0].fingers)} fingers, {pattern}, {case}: strangers named; found",
            f"{sum(counts.named)}/{len(counts.named)}; {sum(counts.found)}/{len(counts.found)}",
        )
        figure("  enrolments that had to be repeated", str(counts.repeated))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--matcher", default="default")
    parser.add_argument("--sizes", nargs="+", type=int, default=[30, 5])
    parser.add_argument("--patterns", nargs="+", choices=PATTERNS, default=list(PATTERNS))
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument(
        "--attempts",
        type=int,
        default=80,
        help="for each row, by the enrolled and by strangers; a small site is drawn as often as that takes",
    )
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    fingers = defaultdict(list)
    for capture in load_dataset(options.dataset).captures:
        fingers[capture.finger].append(capture.path)
    for size in options.sizes:
        seeds = range(options.seed, options.seed + math.ceil(options.attempts / (len(_PROBES) * size)))
        with scratch_folder() as folder:
            sites = [draw_site(list(fingers.values()), size, options.attempts, seed) for seed in seeds]
            measure(sites, folder, options)


if __name__ == "__main__":
    main()
