"""Search for real fingers among a million synthetic ones: `python -m benchmarks.galleries.scale SET...`.

Distractors are the cost, so each render is used in its four mirror images. Beyond `--rendered` of them, each
has an embedding of its own, drawn from the normal distribution that fits the rendered ones, and repeats a
rendered map. The embedding alone decides the shortlist. A million take 8 GB of disk.
"""

import argparse
import logging
import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import compress, count
from pathlib import Path

import numpy as np
from sqlalchemy import insert

from benchmarks.common import figure, first_and_others, scratch_folder
from openveinnet import CaptureRefusedError, Gallery, load_dataset, load_matcher
from openveinnet.capture import Geometry, read_capture
from openveinnet.compute.arrays import Bytes
from openveinnet.compute.cores import usable_cores
from openveinnet.datasets import Capture
from openveinnet.evaluation.extraction import extract_all, sample_images
from openveinnet.gallery.administration.editing import erase_person
from openveinnet.gallery.storage import schema
from openveinnet.gallery.storage.records import Reference
from openveinnet.matchers.learned import quantise
from openveinnet.support.progress import progress_bar
from openveinnet.synthetic import Sensor, capture

_SEED = 77
_SENSORS = 64
_MIRRORS = ((), (0,), (1,), (0, 1))
_ROWS_AT_ONCE = 2000

_processes = multiprocessing.get_context("forkserver")
_matcher = cache(load_matcher)


@dataclass(frozen=True)
class RealSet:
    """Each finger's first capture is its reference. A refused capture is left out, and counts as a miss."""

    name: str
    geometry: Geometry
    references: dict[Capture, Bytes]
    probes: dict[Capture, Bytes]
    attempts: int


def real_set(path: Path, matcher_name: str, every: int) -> RealSet:
    dataset = load_dataset(path)
    geometry = _matcher(matcher_name).detect_geometry(sample_images(dataset.captures))

    def templates(captures: list[Capture]) -> dict[Capture, Bytes]:
        found = extract_all(captures, _matcher(matcher_name), geometry)
        return dict(zip(compress(captures, found.acquired), found.templates, strict=True))

    first, others = first_and_others(dataset)
    probes = others[::every]
    return RealSet(dataset.name, geometry, templates([*first.values()]), templates(probes), len(probes))


def mirror_images(matcher_name: str, number: int) -> list[Bytes]:
    """The templates of one finger, as one of many sensors crops it."""
    for retry in count():
        sensor = Sensor.draw(number % _SENSORS + retry, "crop")
        image = read_capture(capture(sensor, _SEED, number, 1, 1, 1 + retry))
        with suppress(CaptureRefusedError):
            return [
                _matcher(matcher_name).extract(np.flip(image, m).copy(), sensor.geometry) for m in _MIRRORS
            ]


def _keep_to_one_core(turns) -> None:
    """One image has too little work for two threads."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[turns.get()]])


def distractors(matcher_name: str, wanted: int) -> list[bytes]:
    renders, templates, turns = range(-(-wanted // len(_MIRRORS))), [], _processes.SimpleQueue()
    for turn in range(usable_cores()):
        turns.put(turn)
    with (
        ProcessPoolExecutor(usable_cores(), _processes, _keep_to_one_core, (turns,)) as pool,
        progress_bar("Rendering", len(renders), True) as advance,
    ):
        for mirrored in pool.map(partial(mirror_images, matcher_name), renders, chunksize=25):
            templates += (template.tobytes() for template in mirrored)
            advance(1)
    return templates[:wanted]


def endless(rendered: list[bytes], embedding_size: int) -> Iterator[bytes]:
    yield from rendered
    embeddings = np.array([np.frombuffer(template, np.int8, embedding_size) for template in rendered], float)
    directions = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
    rng, mean, covariance = np.random.default_rng(_SEED), directions.mean(axis=0), np.cov(directions.T)
    while True:
        drawn = rng.multivariate_normal(mean, covariance, len(rendered))
        for embedding, template in zip(drawn, rendered, strict=True):
            yield quantise(embedding).tobytes() + template[embedding_size:]


def fill(gallery: Gallery, templates: Iterator[bytes], numbers: range) -> None:
    """One person for each number. The rows are those of `Records.add`, but written many at a time."""
    for start in range(0, len(numbers), _ROWS_AT_ONCE):
        with gallery.store.records(write=True) as records:
            person, row = records.last_id(schema.changes), records.last_id(schema.captures)
            new = [
                Reference(row + step, person + step, f"synthetic {n}", "1", next(templates))
                for step, n in enumerate(numbers[start : start + _ROWS_AT_ONCE], 1)
            ]
            for table, rows in (
                (schema.people, [{"id": r.person_id, "name": r.name} for r in new]),
                (schema.changes, [{"id": r.person_id, "person_id": r.person_id} for r in new]),
                (schema.captures, [records.row(r, None) for r in new]),
            ):
                records.connection.execute(insert(table), rows)


def enrol(gallery: Gallery, real: RealSet) -> dict[str, int]:
    """In place of the last set's fingers. Returns the id of each finger's reference."""
    with gallery.store.records(write=True) as records:
        records.save_settings(replace(records.settings, geometry=real.geometry))
        for person in records.list_people("real ", 0, None):
            records.remove(person_id := records.person_id(person.name))
            erase_person(records, person_id, person.name)
        ids = {}
        for reference, template in real.references.items():
            records.add(f"real {reference.finger}", "1", [(template.tobytes(), None)])
            ids[reference.finger] = records.last_id(schema.captures)
    return ids


def recall(gallery: Gallery, real: RealSet, ids: dict[str, int], length: int | None) -> float:
    roster = gallery._rosters.current()
    held = sum(
        ids.get(probe.finger) in roster.nearest(template, length)[0]
        for probe, template in real.probes.items()
    )
    return held / real.attempts


def search(location: str, key_file: Path, probes: list[Capture], length: int | None) -> None:
    """Runs in a process of its own, so that the memory is that of a server."""
    start = time.perf_counter()
    with Gallery(location, key_file=key_file) as gallery:
        gallery.load()
        loading, seconds, right = time.perf_counter() - start, [], 0
        for probe in probes:
            start = time.perf_counter()
            result = gallery.identify(probe.path, shortlist=length)
            seconds.append(time.perf_counter() - start)
            right += result.name == f"real {probe.finger}"
    median, slow = 1000 * np.quantile(seconds, [0.5, 0.95])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    figure("  identify: median, 95th percentile (ms)", f"{median:.0f}, {slow:.0f}")
    figure("  identified rightly", f"{right} of {len(probes)}")
    figure("  peak memory (GB)", f"{peak / 1e9:.2f}")
    figure("  loading (s)", f"{loading:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 10**6], help="of the galleries")
    parser.add_argument("--rendered", type=int, default=4000, help="how many of the distractors")
    parser.add_argument("--every", type=int, default=1, help="probe with only every so-manieth capture")
    parser.add_argument("--searches", type=int, default=40, help="how many of a set's probes to time")
    parser.add_argument("--shortlist", type=int, help="in place of the gallery's own")
    parser.add_argument("--matcher", default="default")
    parser.add_argument("--postgres", metavar="URL", help="an empty database, in place of SQLite")
    options = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("openveinnet.support.progress").setLevel(logging.INFO)  # how long rendering will take
    sets = [real_set(path, options.matcher, options.every) for path in options.datasets]
    sizes = sorted(options.sizes)
    rendered = distractors(options.matcher, min(options.rendered, sizes[-1]))
    templates = endless(rendered, _matcher(options.matcher).model.embedding_size)
    with scratch_folder() as folder:
        location, key_file = options.postgres or str(folder / "g.db"), folder / "key"
        with Gallery(location, create=True, matcher=options.matcher, key_file=key_file) as gallery:
            for before, size in zip([0, *sizes], sizes, strict=False):
                fill(gallery, templates, range(before, size))
                for real in sets:
                    print(f"{real.name} among {size:,} distractors")
                    share = recall(gallery, real, enrol(gallery, real), options.shortlist)
                    figure(f"  shortlist holds the finger, of {real.attempts} probes", f"{share:.1%}")
                    timed = [*real.probes][:: max(len(real.probes) // options.searches, 1)][
                        : options.searches
                    ]
                    with ProcessPoolExecutor(1, _processes) as pool:
                        pool.submit(search, location, key_file, timed, options.shortlist).result()


if __name__ == "__main__":
    main()
