"""Search for real fingers among 100,000 synthetic ones: `python -m benchmarks.gallery_scale SET...`."""

import argparse
import logging
import multiprocessing
import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path

import numpy as np

from benchmarks.gallery_common import figure, first_and_others, scratch_folder
from openveinnet import CaptureRefusedError, Gallery, load_dataset, load_matcher
from openveinnet.arrays import Bytes
from openveinnet.capture import detect_geometry, read_capture
from openveinnet.datasets import Capture
from openveinnet.evaluation.extraction import extract_all, sample_images
from openveinnet.evaluation.progress import progress_bar
from openveinnet.gallery.search import SHORTLIST, Index
from openveinnet.gallery.settings import identity_of
from openveinnet.synthetic import Sensor, capture

_SEED = 77
_SENSORS = 64
_matcher = cache(load_matcher)


def distractor(matcher_name: str, number: int) -> Bytes:
    """A finger of its own, as one of many sensors crops it."""
    for retry in count():
        sensor = Sensor.draw(number % _SENSORS + retry, "crop")
        with suppress(CaptureRefusedError):
            image = read_capture(capture(sensor, _SEED, number, 1, 1, 1))
            return _matcher(matcher_name).extract(image, sensor.geometry)


def distractors(matcher_name: str, wanted: int, path: Path) -> Bytes:
    """The file holds the matcher's identity and then templates. A run that was stopped goes on from it."""
    header = f"{identity_of(_matcher(matcher_name))}\n".encode()
    width = len(distractor(matcher_name, 0))
    with path.open("a+b") as file:
        file.seek(0)
        if file.read(len(header)) not in (header, b""):
            raise SystemExit(f"{path} is not a cache of this matcher's templates; name another file")
        if not file.tell():
            file.write(header)
        cached = (file.seek(0, os.SEEK_END) - len(header)) // width
        file.truncate(len(header) + cached * width)
        missing = range(cached, wanted)
        with (
            _pool(os.cpu_count() or 1) as pool,
            progress_bar("Rendering", len(missing), True) as advance,
        ):
            for template in pool.map(distractor, [matcher_name] * len(missing), missing, chunksize=50):
                file.write(template.tobytes())
                advance(1)
    return np.memmap(path, np.uint8, "r", len(header), (wanted, width))


def _pool(workers: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(workers, multiprocessing.get_context("forkserver"))


def fill(gallery: Gallery, templates: Bytes, copies: int) -> None:
    with gallery.store.records(write=True) as records:
        for number in range(len(templates) * copies):
            records.add(f"synthetic {number}", "1", [(templates[number % len(templates)].tobytes(), None)])


def recall(gallery: Gallery, path: Path, every: int, length: int) -> list[Capture]:
    """Enrol each real finger's first capture in place of the last set's. Returns the probes."""
    dataset = load_dataset(path)
    geometry = detect_geometry(sample_images(dataset.captures))
    first, others = first_and_others(dataset)
    probes = others[::every]
    with gallery.store.records(write=True) as records:
        matcher = gallery.store.matcher(records)
        records.save_settings(replace(records.settings, geometry=geometry))
        for person in records.list_people("real ", 0, None):
            records.remove(records.person_id(person.name))
        references = extract_all(list(first.values()), matcher, geometry)
        ids = {}
        for finger, template in zip(
            np.array(list(first))[references.acquired], references.templates, strict=True
        ):
            records.add(f"real {finger}", "1", [(template.tobytes(), None)])
            ids[finger] = records.of_person(f"real {finger}")[0].id
    index, extraction = Index(), extract_all(probes, matcher, geometry)
    probes, total = (
        [p for p, acquired in zip(probes, extraction.acquired, strict=True) if acquired],
        len(probes),
    )
    with gallery.store.records() as records:
        held = sum(
            ids.get(probe.finger) in index.shortlist(records, matcher, template, length)[0]
            for probe, template in zip(probes, extraction.templates, strict=True)
        )
    figure(f"{dataset.name}: shortlist holds the finger, of {total} probes", f"{held / total:.1%}", "≥ 98%")
    return probes


def search(location: str, key_file: Path, probes: list[Capture], length: int) -> None:
    """Runs in a process of its own, so that the memory is that of a server."""
    start = time.perf_counter()
    with Gallery(location, key_file=key_file) as gallery:
        gallery.load()
        loading, seconds, right, cpu = time.perf_counter() - start, [], 0, time.process_time()
        for probe in probes:
            start = time.perf_counter()
            result = gallery.identify(probe.path, shortlist=length)
            seconds.append(time.perf_counter() - start)
            right += result.name == f"real {probe.finger}"
        cpu = (time.process_time() - cpu) / len(probes)
    median, slow = 1000 * np.quantile(seconds, [0.5, 0.95])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    figure(
        f"  identify among {result.references:,}: median, 95th percentile (ms)",
        f"{median:.0f}, {slow:.0f}",
        "≤ 100",
    )
    figure("  processor time a search (ms)", f"{1000 * cpu:.0f}")
    figure(f"  identified rightly, of {len(probes)}", f"{right / len(probes):.1%}")
    figure("  peak memory (GB)", f"{peak / 1e9:.2f}", "≤ 2")
    figure("  loading (s)", f"{loading:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+", type=Path)
    parser.add_argument("--fingers", type=int, default=100_000, help="how many distractors to render")
    parser.add_argument("--cache", type=Path, help="keep their templates here; valid for one matcher")
    parser.add_argument("--copies", type=int, default=1, help="enrol each so often: quick, for timing only")
    parser.add_argument("--every", type=int, default=1, help="probe with only every so-manieth capture")
    parser.add_argument("--searches", type=int, default=100, help="how many of the probes to time")
    parser.add_argument("--shortlist", type=int, default=SHORTLIST)
    parser.add_argument("--matcher", default="default")
    parser.add_argument("--postgres", metavar="URL", help="an empty database, in place of SQLite")
    options = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("openveinnet.evaluation").setLevel(logging.INFO)  # how long rendering will take
    with scratch_folder() as folder:
        location, key_file = options.postgres or str(folder / "g.db"), folder / "key"
        templates = distractors(options.matcher, options.fingers, options.cache or folder / "templates")
        with Gallery(location, create=True, matcher=options.matcher, key_file=key_file) as gallery:
            fill(gallery, templates, options.copies)
            for path in options.datasets:
                probes = recall(gallery, path, options.every, options.shortlist)
                timed = probes[:: max(len(probes) // options.searches, 1)][: options.searches]
                with _pool(1) as pool:
                    pool.submit(search, location, key_file, timed, options.shortlist).result()


if __name__ == "__main__":
    main()
