"""What the benchmarks share, with each other and with the tests."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from openveinnet.compute.arrays import Bytes
from openveinnet.datasets import Capture, Dataset
from openveinnet.gallery import Gallery
from openveinnet.synthetic import Sensor, capture

SHOTS = 3
SENSOR = Sensor.draw(2, "crop")
GEOMETRY = {"kind": SENSOR.geometry.kind, "pose": SENSOR.geometry.pose}


@lru_cache(256)
def _rendered(person: int) -> Bytes:
    return capture(SENSOR, 1, person, 1, 1, 1)


def picture(person: int, shot: int = 0) -> Bytes:
    """A synthetic finger, moved a little. Any model matches its shots, so only storage is on trial."""
    moved = np.roll(_rendered(person), shot % 3, axis=1)
    return (
        (moved + np.random.default_rng([person, shot]).integers(0, 2, moved.shape)).clip(0, 255).astype("u1")
    )


def first_and_others(dataset: Dataset) -> tuple[dict[str, Capture], list[Capture]]:
    """Each finger's first capture, by finger, and all the other captures."""
    first = {capture.finger: capture for capture in reversed(dataset.captures)}
    return dict(reversed(first.items())), [c for c in dataset.captures if first[c.finger] is not c]


@dataclass(frozen=True)
class Site:
    location: str
    key_file: str
    matcher: str = "default"

    def open(self) -> Gallery:
        return Gallery(self.location, create=True, matcher=self.matcher, key_file=self.key_file)


@dataclass(frozen=True)
class Audit:
    acknowledged: int
    lost: int
    half_written: int


def audit(site: Site, acknowledged: list[int]) -> Audit:
    """Each person who is there must have all their captures, and verify."""
    with site.open() as gallery:
        gallery.load()
        present = {int(person.name): person for person in gallery.people()}
        broken = [
            number
            for number, person in present.items()
            if [finger.captures for finger in person.fingers] != [SHOTS]
            or not gallery.verify(person.name, picture(number))
        ]
    return Audit(len(acknowledged), len(set(acknowledged) - present.keys()), len(broken))


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """The keys of galleries made meanwhile go there too, and not among the user's own."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CONFIG_HOME"] = folder
        yield Path(folder)


def figure(name: str, value: str, right: str = "") -> None:
    """Print one line. `right` is for a figure that has only one correct value, such as 0 lost enrolments."""
    print(f"{name:<66}{value:>16}" + (f"   should be {right}" if right else ""), flush=True)
