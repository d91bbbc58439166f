"""A study as its TOML file states it, and as the command's options change it."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, with_config

from openveinnet.support.config import override, read_toml
from openveinnet.support.errors import InputError

BUILT_IN = Path(__file__).parents[1] / "builtin"
MAX_SEEDS = 1000

Protocol = Literal["leave-one-out", "intra", "prepared", "listed"]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry:
    """A `[method.NAME]` table."""

    source: str = ""
    """A preset, a matcher, an import path or a file of embeddings. By default, the method's name."""
    settings: dict[str, Any] = field(default_factory=dict)
    vary: dict[str, Any] = field(default_factory=dict)
    fuse: tuple[str, ...] = ()
    """Other methods of the study, whose scores this one joins."""
    seeds: Annotated[int, Field(ge=2)] = MAX_SEEDS
    """It takes only so many of the study's seeds, the first ones, as a costly method may have to."""


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Comparison:
    """That one method has a lower EER than another, or some methods in sum than as many others."""

    better: str | tuple[str, ...]
    than: str | tuple[str, ...]
    claimed: Annotated[float, Field(gt=0)] | None = None
    """The points of EER that it is said to gain."""
    title: str = ""

    def __post_init__(self) -> None:
        better, worse = self.sides()
        if not better or len(better) != len(worse):
            raise InputError("a comparison needs as many methods under `better` as under `than`")

    def sides(self) -> list[tuple[str, ...]]:
        return [(side,) if isinstance(side, str) else side for side in (self.better, self.than)]


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Claim:
    """A `[[claim]]` table."""

    title: str
    compare: Annotated[tuple[Comparison, ...], Field(min_length=1)]

    def methods(self) -> list[str]:
        return [name for comparison in self.compare for side in comparison.sides() for name in side]


@dataclass(frozen=True)
class Study:
    """The keys of a study's file. docs/studies.md explains each."""

    title: str = ""
    protocol: Protocol = "leave-one-out"
    datasets: tuple[str, ...] | dict[str, str] = ()
    test: tuple[str, ...] | str = ()
    train: dict[str, tuple[str, ...]] = field(default_factory=dict)
    pairs: dict[str, str] = field(default_factory=dict)
    seeds: tuple[int, ...] | int = 1
    methods: tuple[str, ...] = ()
    reference: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    vary: dict[str, Any] = field(default_factory=dict)
    method: dict[str, dict[str, Any]] = field(default_factory=dict)
    results: str = ""
    claim: tuple[Claim, ...] = ()

    def entries(self) -> dict[str, Entry]:
        """Every method by its name: those listed, then those that only have a table."""
        refuse_repeats("method", self.methods)
        names = dict.fromkeys([*self.methods, *self.method])
        return {name: override(Entry(name), self.method.get(name, {}), f"method.{name}.") for name in names}

    def seed_list(self) -> tuple[int, ...]:
        """A single number is a count."""
        seeds = range(min(self.seeds, MAX_SEEDS + 1)) if isinstance(self.seeds, int) else self.seeds
        if not 0 < len(seeds) <= MAX_SEEDS or min(seeds) < 0 or len(set(seeds)) < len(seeds):
            raise InputError(f"seeds must be a count from 1 to {MAX_SEEDS}, or different numbers from 0 up")
        return tuple(seeds)

    def locations(self, folder: Path, given: Sequence[tuple[str, str]]) -> dict[str, Path]:
        """Where each dataset lies: as `given` by name and path, or else as the file in `folder` says."""
        refuse_repeats("dataset", [name for name, _ in given])
        refuse_repeats("dataset", self.datasets)
        stated = self.datasets if isinstance(self.datasets, Mapping) else {}
        paths = {name: folder / _path(path) for name, path in stated.items()}
        names = list(self.datasets) or [name for name, _ in given]
        paths |= {choose("dataset", name, names): _path(path).absolute() for name, path in given}
        if missing := [name for name in names or ["NAME"] if name not in paths]:
            raise InputError(f"say where the data is, with --data {missing[0]}=PATH")
        return {name: paths[name] for name in names}

    def tested(self, names: Sequence[str]) -> list[str]:
        """Those of the datasets `names` that are tested on."""
        wanted = [self.test] if isinstance(self.test, str) else self.test
        return list(dict.fromkeys(choose("dataset", name, names) for name in wanted or self.train)) or list(
            names
        )

    def trained(self, names: Sequence[str]) -> dict[str, list[str]]:
        """For each test set for which the file says so, the datasets that train."""
        if self.train and self.protocol not in ("leave-one-out", "listed"):
            raise InputError(
                f'the protocol "{self.protocol}" trains on each test set itself, so it takes no `train`'
            )
        return {
            choose("dataset", test, names): [choose("dataset", name, names) for name in sets]
            for test, sets in self.train.items()
        }

    def pair_lists(self, folder: Path, names: Sequence[str]) -> dict[str, Path]:
        if self.pairs and self.protocol != "listed":
            raise InputError('`pairs` needs protocol = "listed"')
        return {choose("dataset", name, names): folder / _path(path) for name, path in self.pairs.items()}


def built_in_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.toml"))


def read_study(name_or_file: str) -> tuple[Study, Path]:
    """The study, and the folder that its paths start from. Raises `InputError`."""
    if name_or_file.casefold() in built_in_names():
        path = BUILT_IN / f"{name_or_file.casefold()}.toml"
    elif not (path := Path(name_or_file).absolute()).is_file():
        raise InputError(f"{name_or_file} is no file and no built-in study: {', '.join(built_in_names())}")
    return override(Study(title=path.stem), read_toml(path)), path.parent


def with_default_test(study: Study, names: Sequence[str]) -> Study:
    """A built-in study that can run on other data than the paper's: it then leaves out the last set."""
    if isinstance(study.test, str) and loosely(study.test) not in map(loosely, names):
        log.warning("no dataset is called %s, so %s is left out; choose with --test", study.test, names[-1])
        return replace(study, test=names[-1])
    return study


def loosely(name: str) -> str:
    """What spellings such as `FV-USM` and `fv_usm` share."""
    return re.sub(r"[\s_-]", "", name.casefold())


def choose(what: str, wanted: str, names: Iterable[str]) -> str:
    """The one of `names` that is meant. Raises `InputError` if there is none."""
    spellings = {loosely(name): name for name in names}
    if loosely(wanted) not in spellings:
        raise InputError(f"the study has no {what} {wanted!r}; choose from {'; '.join(spellings.values())}")
    return spellings[loosely(wanted)]


def _path(text: str) -> Path:
    try:
        return Path(text).expanduser()
    except (RuntimeError, ValueError):  # `~name` of no user
        return Path(text)


def refuse_repeats(what: str, names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if loosely(name) in seen:
            raise InputError(f"the {what} {name} is given twice")
        seen.add(loosely(name))
