"""Which captures train and which test: leave one dataset out, or divide one."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from openveinnet.datasets import Dataset, load_dataset
from openveinnet.errors import InputError


@dataclass(frozen=True)
class Subset:
    """Consecutive captures of a dataset. Small enough to send to a worker, which reads the files itself."""

    name: str
    path: Path
    prefer_crops: bool
    start: int
    stop: int
    sha256: str
    """Of the captures' labels and contents, wherever they lie."""

    def __len__(self) -> int:
        return self.stop - self.start

    def load(self, *, check: bool = True) -> Dataset:
        """Raises `InputError` if the files are no longer those that the study was planned with."""
        whole = load_dataset(self.path, prefer_crops=self.prefer_crops)
        dataset = replace(whole, name=self.name, captures=whole.captures[self.start : self.stop])
        if check and _digest(dataset) != self.sha256:
            raise InputError(f"{self.path} has changed since the study began; repeat the command")
        return dataset


@dataclass(frozen=True)
class Split:
    train: tuple[Subset, ...]
    test: Subset


def make_splits(
    locations: Mapping[str, Path],
    tested: Sequence[str],
    *,
    intra: bool,
    prefer_crops: bool,
    people: int | None,
) -> list[Split]:
    """One split for each dataset that is tested on, using only the first `people` of every dataset."""
    datasets = {
        name: _first_people(load_dataset(path, prefer_crops=prefer_crops), people)
        for name, path in locations.items()
        if name in tested or not intra
    }

    def subset(name: str, start: int = 0, stop: int | None = None) -> Subset:
        piece = datasets[name].subset(datasets[name].captures[start:stop])
        if len(piece.fingers) < 2:
            raise InputError(f"{name} is too small: training and testing need at least two fingers each")
        return Subset(name, locations[name], prefer_crops, start, start + len(piece.captures), _digest(piece))

    if intra:
        cuts = {name: development_size(datasets[name]) for name in tested}
        return [Split((subset(name, 0, cut),), subset(name, cut)) for name, cut in cuts.items()]
    wholes = {name: subset(name) for name in datasets}
    for name, whole in wholes.items():
        twin = next(other for other in wholes.values() if other.sha256 == whole.sha256)
        if twin is not whole:
            raise InputError(f"{twin.name} and {name} hold the same captures")
    return [
        Split(tuple(subset for subset in wholes.values() if subset.name != name), wholes[name])
        for name in tested
    ]


def development_size(dataset: Dataset) -> int:
    """How many captures the first 80% of the fingers have, rounded down to whole people."""
    first_tested = dataset.fingers[len(dataset.fingers) * 4 // 5]
    person = next(capture.person for capture in dataset.captures if capture.finger == first_tested)
    return [capture.person for capture in dataset.captures].index(person)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _first_people(dataset: Dataset, people: int | None) -> Dataset:
    sizes = list(Counter(capture.person for capture in dataset.captures).values())
    return dataset.subset(dataset.captures[: sum(sizes[:people])])


def _digest(dataset: Dataset) -> str:
    digest = hashlib.sha256()
    for capture in dataset.captures:
        try:
            content = file_digest(capture.path)
        except OSError:  # it will count as a failure to acquire
            content = None
        digest.update(
            json.dumps([capture.person, capture.finger, capture.session, capture.part, content]).encode()
        )
    return digest.hexdigest()
