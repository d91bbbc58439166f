"""What a door's search costs beside one template: `python -m benchmarks.galleries.search [DATASET]`.

Forty fingers are enrolled with three captures each. Each is then searched for with a fourth, and the outcome
is logged. The times are this process's on the processor, with all its threads. Without a dataset of frames,
the fingers are synthetic.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count, islice

import numpy as np

from benchmarks.common import figure, scratch_folder
from openveinnet import CaptureRefusedError, Gallery, load_dataset, load_matcher
from openveinnet.capture import read_capture
from openveinnet.compute.arrays import Floats
from openveinnet.gallery import AttemptPolicy
from openveinnet.synthetic import Sensor, capture

_FINGERS, _STRANGERS, _SHOTS = 40, 10, 4
_NEVER_LOCKED = AttemptPolicy(reader_failures=100_000)


def fingers(dataset: str | None) -> Iterator[list[Floats]]:
    if dataset is None:
        sensor = Sensor.draw(1)
        for person in count():
            yield [read_capture(capture(sensor, 1, person, 1, 1, shot)) for shot in range(_SHOTS)]
    paths = defaultdict(list)
    for each in load_dataset(dataset).captures:
        paths[each.finger].append(each.path)
    yield from ([*map(read_capture, own[:_SHOTS])] for own in paths.values() if len(own) >= _SHOTS)


def milliseconds(work: Callable[[Floats], object], probes: list[Floats]) -> float:
    """The mean, which also holds what other threads do for it."""
    start = time.process_time()
    for probe in probes:
        with suppress(CaptureRefusedError):
            work(probe)
    return 1000 * (time.process_time() - start) / len(probes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", nargs="?")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    matcher, supply, probes = load_matcher("default"), fingers(options.dataset), []
    with scratch_folder() as folder, Gallery(folder / "g.db", create=True) as gallery:
        while len(probes) < _FINGERS:
            *references, probe = next(supply)
            with suppress(CaptureRefusedError):
                gallery.enroll(str(len(probes)), references, force=True)
                probes.append(probe)
        strangers = [shots[0] for shots in islice(supply, _STRANGERS)]
        geometry = matcher.detect_geometry(probes)

        def search(probe: Floats) -> object:
            return gallery.attempt(probe, by="door", policy=_NEVER_LOCKED)

        jobs = (lambda probe: matcher.extract(probe, geometry), probes), (search, probes), (search, strangers)
        rounds = np.array([[milliseconds(*job) for job in jobs] for _ in range(1 + options.rounds)])[1:]
    times, ratios = np.median(rounds, axis=0), np.median(rounds / rounds[:, :1], axis=0)
    figure("one template, processor time (ms)", f"{times[0]:.1f}")
    figure("a logged search among 120 captures (ms)", f"{times[1]:.1f}, {ratios[1]:.2f}×")
    figure("  for a stranger, who is compared with all (ms)", f"{times[2]:.1f}, {ratios[2]:.2f}×")


if __name__ == "__main__":
    main()
