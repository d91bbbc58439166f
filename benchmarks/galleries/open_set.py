"""Enrol half of a sensor's people and search for all:

`python -m benchmarks.galleries.open_set SET+SET SET...`.

Datasets of one sensor are joined by `+`. All settings are the defaults, and whatever is refused counts
against the product.
"""

import argparse
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from benchmarks.common import figure, scratch_folder
from openveinnet import CaptureRefusedError, Gallery, load_dataset
from openveinnet.datasets import Capture
from openveinnet.gallery import ConflictError


def enrol(gallery: Gallery, captures: list[Capture]) -> bool:
    """Captures that the gallery takes for another finger's are left out, as an operator would be told to."""
    try:
        gallery.enroll(captures[0].person, [capture.path for capture in captures], captures[0].finger)
    except (ConflictError, CaptureRefusedError) as error:
        print(f"  {captures[0].finger}: {error}")
        odd = getattr(error, "captures", ())
        others = [capture for place, capture in enumerate(captures) if place not in odd]
        return bool(odd and others) and enrol(gallery, others)
    return True


def measure(folders: list[Path], gallery: Gallery, options: argparse.Namespace) -> None:
    fingers, strangers = defaultdict(list), []
    for dataset in map(load_dataset, folders):
        members = set(dataset.people[options.half :: 2])
        for capture in dataset.captures:
            (fingers[capture.finger] if capture.person in members else strangers).append(capture)
    enrolled, mated = 0, []
    for captures in fingers.values():
        count = min(options.captures, len(captures) - 1)
        enrolled += enrol(gallery, captures[:count])
        mated += captures[count:]

    def found(probe: Capture) -> str | None:
        with suppress(CaptureRefusedError):
            return gallery.identify(probe.path).name
        return None

    mated, strangers = mated[:: options.every], strangers[:: options.every]
    answers = {probe: found(probe) for probe in mated + strangers}
    missed = [probe for probe in mated if answers[probe] != probe.person]
    misnamed = [probe for probe, name in answers.items() if name not in (None, probe.person)]
    figure(f"{'+'.join(each.name for each in folders)}: fingers enrolled", f"{enrolled} of {len(fingers)}")
    figure(f"  first attempts missed, of {len(mated)}", f"{len(missed)}, {len(missed) / len(mated):.2%}")
    figure(f"  given another's name, of those and {len(strangers)} by strangers", str(len(misnamed)))
    for probe in missed + misnamed:
        print(f"    {probe.path}: {answers[probe]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sensors", nargs="+")
    parser.add_argument("--captures", type=int, default=3, help="to enrol of each finger")
    parser.add_argument("--half", type=int, choices=(0, 1), default=0, help="which half of the people enrol")
    parser.add_argument("--every", type=int, default=1, help="search with only every so-manieth capture")
    parser.add_argument("--matcher", default="default")
    options = parser.parse_args()
    for sensor in options.sensors:
        with scratch_folder() as folder, Gallery(folder / "g.db", create=True, matcher=options.matcher) as g:
            measure([Path(each) for each in sensor.split("+")], g, options)


if __name__ == "__main__":
    main()
