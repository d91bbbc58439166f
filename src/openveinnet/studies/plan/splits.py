"""Which captures train and which test: leave one dataset out, divide one, or follow folders or a list."""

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
from openveinnet.datasets.pair_lists import read_protocol
from openveinnet.datasets.protocol import manifest_protocol
from openveinnet.evaluation.listed_pairs import narrowed
from openveinnet.studies.definition.study import Protocol
from openveinnet.support.errors import InputError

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
    without: frozenset[str] = frozenset()
    """People whose captures are not counted."""
    pairs: Path | None = None
    """If given, only the pairs that this file or folder lists are tested."""
    pairs_sha256: str | None = None

    def __len__(self) -> int:
        return self.stop - self.start

    def load(self, *, check: bool = True) -> Dataset:
        """Raises `InputError` if the files are no longer those that the study was planned with."""
        whole = load_dataset(self.path, prefer_crops=self.prefer_crops)
        captures = [each for each in _only(whole, self.part).captures if each.person not in self.without]
        dataset = replace(whole, name=self.name, captures=tuple(captures[self.start : self.stop]))
        if check and _digest(dataset) != self.sha256:
            raise InputError(f"{self.path} has changed since the study began; repeat the command")
        if check and self.pairs and _list_digest(self.pairs) != self.pairs_sha256:
            raise InputError(f"{self.pairs} has changed since the study began; repeat the command")
        return dataset

    def tested(self, dataset: Dataset) -> Dataset:
        """Those of its loaded captures that a test uses."""
        return narrowed(dataset, read_protocol(self.pairs, dataset)) if self.pairs else dataset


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
    train: Mapping[str, Sequence[str]],
    pairs: Mapping[str, Path],
) -> list[Split]:
    """One split for each dataset that is tested on, using only the first `people` of every dataset.

    `train` names the datasets that train for a test set, and `pairs` the list of a listed protocol.
    """
    across = protocol in ("leave-one-out", "listed")
    used = {name: path for name, path in locations.items() if name in tested or across}
    if protocol == "listed" and people:
        raise InputError("a listed protocol names its own people, so it takes no --people")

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
        others = tuple(
            subset(*each) for each in paths.items() if each[0] != name and each[0] in train.get(name, used)
        )
        if protocol == "listed":
            test, rest = listed(name)
            return Split(others + (rest if name in train.get(name, used) else ()), test)
        if name in train.get(name, ()):
            raise InputError(
                f'{name} cannot train for itself; to divide one dataset, use the protocol "intra"'
            )
        return Split(others, subset(name, used[name]))

    @cache
    def listed(name: str) -> tuple[Subset, tuple[Subset, ...]]:
        """The test set, and the people whom its protocol leaves to train, if there are enough."""
        whole, path = load(used[name], None), pairs.get(name, used[name])
        if name not in pairs and not (path.is_file() and manifest_protocol(whole)):
            raise InputError(
                f"{name} states no protocol; give a manifest with the columns group and role, "
                f'or name a list in the study\'s file, as in pairs = {{ {name} = "pairs.csv" }}'
            )
        test = replace(subset(name, used[name]), pairs=path)
        aside = frozenset(test.tested(whole).people)
        rest = whole.subset(each for each in whole.captures if each.person not in aside)
        own = Subset(name, used[name], prefer_crops, 0, len(rest.captures), _digest(rest), without=aside)
        return replace(test, pairs_sha256=_list_digest(path)), (own,) * (len(rest.fingers) > 1)

    if across:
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


def _list_digest(path: Path) -> str:
    files = sorted(each for each in path.rglob("*") if each.is_file()) if path.is_dir() else [path]
    return hashlib.sha256("".join(map(file_digest, files)).encode()).hexdigest()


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
