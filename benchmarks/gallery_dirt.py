"""Doors through dirty windows: `python -m benchmarks.gallery_dirt SDUMLA`.

Each site enrols two captures of each finger, and is then tried from its first attempt on, with no
calibration. A stranger comes first, and then the enrolled and strangers in a seeded order.
"""

import argparse
import itertools
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.gallery_common import figure, scratch_folder
from benchmarks.patterns import PATTERNS, through
from openveinnet import CaptureRefusedError, Gallery, load_dataset
from openveinnet.capture import read_capture
from openveinnet.gallery import ConflictError

# Whether the window is dirty at enrolment, and at the door. An `old` gallery is as the first release
# made it: its references are raw, and it has learned nothing.
CASES = {"always": (True, True), "arrives": (False, True), "wiped": (True, False), "old": (True, True)}

read = cache(read_capture)


@dataclass
class Counts:
    found: list[bool] = field(default_factory=list)
    named: list[bool] = field(default_factory=list)
    """Each stranger's attempt, and each of the enrolled who got another's name."""
    repeated: int = 0
    """Enrolments that were refused, and tried again after the others."""
    seconds: list[float] = field(default_factory=list)


def enrol(gallery: Gallery, site: dict[str, list[Path]], pattern: str | None, old: bool) -> int:
    waiting, repeated = list(site), 0
    for last_round in (True,) if old else (False, True):
        for finger in waiting.copy():
            with suppress(CaptureRefusedError, ConflictError):
                gallery.enroll(finger, [through(pattern, read(path)) for path in site[finger][:2]], force=old)
                waiting.remove(finger)
            if old:
                gallery.reset_sensor()
        repeated += 0 if last_round else len(waiting)
    return repeated


def try_site(
    fingers: dict[str, list[Path]],
    size: int,
    pattern: str | None,
    case: str,
    seed: int,
    options: argparse.Namespace,
    counts: Counts,
) -> None:
    rng = np.random.default_rng(seed)
    names = rng.permutation(list(fingers)).tolist()
    site = {name: fingers[name] for name in names[:size]}
    before, after = (pattern if dirty else None for dirty in CASES[case])
    later = [(name, site[name][shot]) for shot in (3, 5, 2, 4) for name in site if shot < len(site[name])]
    strangers = [(None, fingers[name][-1]) for name in names[size:][: options.attempts]]
    attempts = later[: options.attempts] + strangers[1:]
    with (
        scratch_folder() as folder,
        Gallery(folder / "g.db", create=True, matcher=options.matcher) as gallery,
    ):
        counts.repeated += enrol(gallery, site, before, case == "old")
        for name, path in [strangers[0], *(attempts[place] for place in rng.permutation(len(attempts)))]:
            image, answer, start = through(after, read(path)), None, time.perf_counter()
            with suppress(CaptureRefusedError):
                answer = gallery.identify(image).name
            counts.seconds.append(time.perf_counter() - start)
            if name:
                counts.found.append(answer == name)
            if not name or answer not in (None, name):
                counts.named.append(answer is not None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--matcher", default="default")
    parser.add_argument("--sizes", nargs="+", type=int, default=[30, 5])
    parser.add_argument("--patterns", nargs="+", choices=["clean", *PATTERNS], default=["clean", *PATTERNS])
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--sites", type=int, default=3, help="of each size, with other fingers")
    parser.add_argument("--attempts", type=int, default=90, help="at most, by the enrolled and by strangers")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    fingers = defaultdict(list)
    for capture in load_dataset(options.dataset).captures:
        fingers[capture.finger].append(capture.path)
    for size, pattern, case in itertools.product(options.sizes, options.patterns, options.cases):
        if pattern == "clean" and case != options.cases[0]:
            continue
        counts = Counts()
        for seed in range(options.seed, options.seed + options.sites):
            try_site(fingers, size, None if pattern == "clean" else pattern, case, seed, options, counts)
        figure(
            f"{size} fingers, {pattern}, {case}: strangers named; found",
            f"{sum(counts.named)}/{len(counts.named)}; {sum(counts.found)}/{len(counts.found)}",
            f"≤ 1%{'' if case == 'old' else '; ≥ 90%'} ({counts.repeated} enrolled again, "
            f"{1000 * np.median(counts.seconds):.0f} ms a decision)",
        )


if __name__ == "__main__":
    main()
