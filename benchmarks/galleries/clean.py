"""What knowing the sensor costs on a clean one:

`python -m benchmarks.galleries.clean SET... --release FOLDER`.

The first release and this one enrol two captures of the same fingers (one, if a set has only two), and
search for later captures. Times are medians of the processor's, from the file to the answer.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from openveinnet import CaptureRefusedError, Gallery, InputError, load_dataset


@contextmanager
def timed(milliseconds: list[float]) -> Iterator[None]:
    start = time.process_time()
    yield
    milliseconds.append(1000 * (time.process_time() - start))


def measure(dataset: Path, size: int, matcher: str, folder: Path) -> dict[str, float]:
    """The first release runs this too, so it uses nothing newer."""
    by_finger = defaultdict(list)
    for capture in load_dataset(dataset).captures:
        by_finger[capture.finger].append(capture.path)
    fingers = list(by_finger.values())[:: max(len(by_finger) // size, 1)][:size]
    with Gallery(folder / "g.db", create=True, matcher=matcher, key_file=folder / "key") as gallery:
        for name, paths in enumerate(fingers):
            with suppress(CaptureRefusedError, InputError):
                gallery.enroll(str(name), paths[:-1][:2])
        probes = [
            (str(name), path) for name, paths in enumerate(fingers) for path in paths[2:][-2:] or paths[1:]
        ]
        found, searches, claims = [], [], []
        for name, path in probes:
            with suppress(CaptureRefusedError), timed(searches):
                found += [(name, path)] if gallery.identify(path).name == name else []
        for name, path in found:
            with timed(claims):
                gallery.verify(name, path)
    return {
        "probes": len(probes),
        "missed": len(probes) - len(found),
        "identify": median(searches),
        "verify": median(claims),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+", type=Path)
    parser.add_argument(
        "--release", type=Path, help="a checkout of the first release; without it, JSON is printed"
    )
    parser.add_argument("--matchers", nargs="+", default=["v1", "default"])
    parser.add_argument("--fingers", type=int, default=60)
    options = parser.parse_args()

    def measured(matcher: str) -> list[dict[str, float]]:
        results = []
        for dataset in options.datasets:
            with TemporaryDirectory() as folder:
                results.append(measure(dataset, options.fingers, matcher, Path(folder)))
        return results

    if not options.release:
        print(json.dumps([measured(matcher) for matcher in options.matchers]))
        return
    arguments = [*options.datasets, "--fingers", str(options.fingers), "--matchers", "default"]
    release = os.environ | {"PYTHONPATH": str(options.release / "src")}
    (before,) = json.loads(subprocess.check_output([sys.executable, "-P", __file__, *arguments], env=release))
    for matcher in options.matchers:
        for dataset, old, new in zip(options.datasets, before, measured(matcher), strict=True):
            print(
                f"{matcher}, {dataset.name}: of {new['probes']}, missed {old['missed']} → {new['missed']} "
                f"(no more); identify {old['identify']:.0f} → {new['identify']:.0f} ms, "
                f"verify {old['verify']:.0f} → {new['verify']:.0f} ms (at most 10 more)",
                flush=True,
            )


if __name__ == "__main__":
    main()
