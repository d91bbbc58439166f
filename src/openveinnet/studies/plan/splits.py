"""Which captures train and which test: leave one dataset out, divide one, or follow prepared folders."""

import hashlib
import json
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from openveinnet.datasets import Dataset, load_dataset
from openveinnet.datasets.dataset import natural
from openveinnet.errors import InputError
from openveinnet.studies.definition.study import Protocol

log = logging.getLogger(__name__)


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
    part: str | None = None
    """If given, the captures are counted in that part of prepared folders alone."""

    def __len__(self) -> int:
        return self.stop - self.start

    def load(self, *, check: bool = True) -> Dataset:
        """Raises `InputError` if the files are no longer those that the study was planned with."""
        whole = load_dataset(self.path, prefer_crops=self.prefer_crops)
        dataset = replace(
            whole, name=self.name, captures=_only(whole, self.part).captures[self.start : self.stop]
        )
        if check and _digest(dataset) != self.sha256:
            raise InputError(f"{self.path} has changed since the study began; repeat the command")
        return dataset


@dataclass(frozen=True)
class Split:
    train: tuple[Subset, ...]
    test: Subset
    by_seed: Mapping[int, "Split"] = field(default_factory=dict)
    """Where prepared folders divide the captures anew for each seed."""


def make_splits(
    locations: Mapping[str, Path],
    tested: Sequence[str],
    protocol: Protocol,
    seeds: Sequence[int],
    *,
    prefer_crops: bool,
    people: int | None,
) -> list[Split]:
    """One split for each dataset that is tested on, using only the first `people` of every dataset."""
    used = {name: path for name, path in locations.items() if name in tested or protocol == "leave-one-out"}

    @cache
    def load(path: Path, part: str | None) -> Dataset:
        whole = load(path, None) if part else load_dataset(path, prefer_crops=prefer_crops)
        return _first_people(_only(whole, part), people if part or protocol != "prepared" else None)

    @cache
    def subset(
        name: str, path: Path, part: str | None = None, start: int = 0, stop: int | None = None
    ) -> Subset:
        piece = load(path, part).subset(load(path, part).captures[start:stop])
        if part and not piece.captures:
            raise InputError(
                f'{name} has no {part} folder; the protocol "prepared" needs SEED/{{train,test}}/FINGER/*.png'
            )
        if len(piece.fingers) < 2:
            raise InputError(f"{name} is too small: training and testing need at least two fingers each")
        return Subset(name, path, prefer_crops, start, start + len(piece.captures), _digest(piece), part)

    def split(name: str, paths: Mapping[str, Path]) -> Split:
        """The parts of a set that is tested on are pooled, so it is the same for every seed."""
        if protocol == "prepared":
            return Split((subset(name, paths[name], "train"),), subset(name, paths[name], "test"))
        if protocol == "intra":
            cut = development_size(load(used[name], None))
            return Split((subset(name, paths[name], None, 0, cut),), subset(name, used[name], None, cut))
        return Split(
            tuple(subset(*each) for each in paths.items() if each[0] != name), subset(name, used[name])
        )

    if protocol == "leave-one-out":
        _refuse_twins([subset(*each) for each in used.items()])
    folders = {name: _seed_folders(load(path, None), path, seeds) for name, path in used.items()}
    paths = {seed: {name: folders[name].get(seed, used[name]) for name in used} for seed in seeds}
    return [
        replace(split(name, used), by_seed={seed: split(name, paths[seed]) for seed in seeds})
        for name in tested
    ]


def _refuse_twins(wholes: Sequence[Subset]) -> None:
    for whole in wholes:
        twin = next(other for other in wholes if other.sha256 == whole.sha256)
        if twin is not whole:
            raise InputError(f"{twin.name} and {whole.name} hold the same captures")


def _seed_folders(dataset: Dataset, location: Path, seeds: Sequence[int]) -> dict[int, Path]:
    """Of prepared folders with several seeds, each seed's: by name if all have one, and else in order."""
    capture = dataset.captures[0]
    if not capture.part or location.resolve() not in capture.path.parents[3:]:
        return {}
    parts = (path for path in capture.path.parents[3].glob("*/*") if path.name.lower() in ("train", "test"))
    folders = sorted(
        {part.parent for part in parts if not part.parent.name.startswith((".", "__"))},
        key=lambda folder: natural(folder.name),
    )
    named = {int(folder.name): folder for folder in folders if folder.name.isdecimal()}
    if named.keys() >= set(seeds):
        return named
    if 1 < len(folders) <= max(seeds):
        log.warning("%s is prepared for %d seeds, so further ones use those again", location, len(folders))
    return {seed: folders[seed % len(folders)] for seed in seeds}


def _only(dataset: Dataset, part: str | None) -> Dataset:
    return dataset.subset(each for each in dataset.captures if each.part == part) if part else dataset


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
