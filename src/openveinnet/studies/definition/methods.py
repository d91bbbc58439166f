"""The rows of a study's tables: each of its methods, once for every setting that is varied."""

import itertools
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from openveinnet.capture import DEFAULT_CROP
from openveinnet.datasets import Dataset
from openveinnet.matchers import (
    FLOORS,
    HANDCRAFTED,
    SHIPPED,
    Matcher,
    ModelMatcher,
    load_matcher,
    model_matcher,
)
from openveinnet.networks.config import BASELINES, NETWORKS
from openveinnet.studies.definition.embeddings import StoredEmbeddings
from openveinnet.studies.definition.imported import import_method, is_network
from openveinnet.studies.definition.study import MAX_SEEDS, Entry, Study, choose, loosely, refuse_repeats
from openveinnet.support.config import merge
from openveinnet.support.errors import InputError
from openveinnet.support.importing import anchored, is_import_path

MAX_METHODS = 1000

_OWN_NETWORKS_PRESET = "compact"
_TOO_MANY = f"the study has more than {MAX_METHODS:,} methods, counting each variant"

Kind = Literal["preset", "matcher", "python", "embeddings", "fusion"]

_NAMED: dict[str, Kind] = {
    **dict.fromkeys((*NETWORKS, *BASELINES), "preset"),
    **dict.fromkeys((*SHIPPED, *HANDCRAFTED, *FLOORS), "matcher"),
}


@dataclass(frozen=True)
class Method:
    """`source` is a name, or else holds an absolute path or a module. Only a preset gets a `recipe`."""

    label: str
    kind: Kind
    source: str
    recipe: dict[str, Any] | None = None
    aliases: tuple[str, ...] = ()
    """The parts of a variant's label: the method's name, and each `key=value`."""
    settings: tuple[Mapping[str, Any], ...] = ()
    """Changes to the preset, the last of which wins."""
    choice: tuple[tuple[str, Any], ...] = ()
    """A variant's settings, by their short names."""
    members: tuple["Method", ...] = ()
    """What a fusion joins."""
    model: str = ""
    """The shipped model that `source` stood for when the study began, if that was not today's."""
    scoring_version: int | None = None
    """The same for the scoring of its model."""
    crop_version: int = DEFAULT_CROP
    """The crop of a matcher that has neither a model nor a recipe to name one."""
    most_seeds: int = MAX_SEEDS

    def matcher(
        self, datasets: Sequence[Dataset] = (), seed: int | None = None, folder: Path | None = None
    ) -> Matcher:
        """The matcher of any method but a preset or a fusion. A user's function gets the arguments."""
        if self.kind == "python":
            made = import_method(self.source).matcher(datasets, seed, folder)
        elif self.kind == "embeddings":
            made = StoredEmbeddings(Path(self.source))
        else:
            made = load_matcher(self.model or self.source)
        if self.scoring_version and isinstance(made, ModelMatcher):
            made = model_matcher(made.model, made.name, (made.scoring[0], self.scoring_version))
        if made.crop_version == DEFAULT_CROP and not isinstance(made, ModelMatcher):
            made.crop_version = self.crop_version
        return made

    def with_recipe(self) -> "Method":
        """This needs the `train` extra, so it waits until the method is known to take part."""
        if self.kind != "preset":
            return replace(self, members=tuple(member.with_recipe() for member in self.members))
        from openveinnet.training.recipe import make_recipe, with_own_budget

        settings = merge(*map(with_own_budget, self.settings))
        if "seed" in settings:
            raise InputError("a study sets each run's seed; give seeds or --seeds")
        try:
            return replace(self, recipe=asdict(make_recipe(self.source, settings)))
        except InputError as error:
            raise InputError(f"{self.label}: {error}") from error


def list_methods(study: Study, folder: Path, changes: Mapping[str, Any]) -> list[Method]:
    """The study's methods. `changes` go into every recipe, after the study's own. Raises `InputError`."""
    methods = []
    for name, entry in study.entries().items():
        kind: Kind
        kind, source = ("fusion", "") if entry.fuse else locate(entry.source, folder)
        if kind == "python" and (entry.settings or entry.vary or is_network(source)):
            kind, source, network = "preset", _OWN_NETWORKS_PRESET, {"network": {"architecture": source}}
            entry = replace(entry, settings=merge(network, entry.settings))
        if kind == "preset":
            methods += _variants(name, source, study, entry, changes, folder)
        elif entry.settings or entry.vary:
            raise InputError(f"{name} is not trained from a preset, so it takes no settings")
        else:
            methods.append(Method(name, kind, source, most_seeds=entry.seeds))
        if len(methods) > MAX_METHODS:
            raise InputError(_TOO_MANY)
    if not methods:
        raise InputError('the study has no methods; list some, as in methods = ["compact", "mcp"]')
    refuse_repeats("method", (method.label for method in methods))
    by_label, entries = {method.label: method for method in methods}, study.entries()

    def joined(fusion: Method) -> Method:
        members = tuple(by_label[choose("method", name, by_label)] for name in entries[fusion.label].fuse)
        if study.protocol != "listed":
            raise InputError(
                f'{fusion.label} is fitted on a development group, so it needs protocol = "listed"'
            )
        if len(members) < 2 or any(member.kind == "fusion" for member in members):
            raise InputError(f"{fusion.label} must fuse two or more methods that are no fusions themselves")
        most_seeds = min(each.most_seeds for each in (fusion, *members))
        return replace(fusion, members=members, most_seeds=most_seeds)

    return [joined(method) if method.kind == "fusion" else method for method in methods]


def locate(source: str, folder: Path) -> tuple[Kind, str]:
    """What kind of method `source` names, and its name or its place, a file's being taken from `folder`."""
    for name, kind in _NAMED.items():
        if loosely(name) == loosely(source):
            return kind, name
    if is_import_path(source):
        return "python", anchored(source, folder)
    if source.casefold().endswith(".npz"):
        return "embeddings", str(folder / source)
    if source.strip() and (folder / source).exists():
        return "matcher", str(folder / source)
    raise InputError(
        f"unknown method {source!r}; give one of {', '.join(_NAMED)}, a trained model, "
        "an import path such as mine.py:Mine, or embeddings in a .npz file"
    )


def _variants(
    name: str, preset: str, study: Study, entry: Entry, changes: Mapping[str, Any], folder: Path
) -> list[Method]:
    varied = _flat(study.vary) | _flat(entry.vary)
    for key, values in varied.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"vary.{key} must be a list of the values to try")
        if key in _flat(changes):
            raise InputError(f"the study varies {key}, so it cannot be set; pick values with --only")
    if math.prod(map(len, varied.values())) > MAX_METHODS:
        raise InputError(_TOO_MANY)
    variants = []
    for values in itertools.product(*varied.values()):
        choice = dict(zip(varied, values, strict=True))
        words = name, *(f"{_short(key)}={spelt(value)}" for key, value in choice.items())
        layers = [_nested(_flat(layer), folder) for layer in (study.settings, entry.settings, choice)]
        layers.append(_nested(_flat(changes), Path.cwd()))
        short = tuple((_short(key), value) for key, value in choice.items())
        variant = Method(" ".join(words), "preset", preset, None, words, tuple(layers), short)
        variants.append(replace(variant, most_seeds=entry.seeds))
    return variants


def _flat(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Values by dotted key, so that `a.b` and `"a.b"` mean the same."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat


def _nested(flat: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The files of import paths are taken from `folder`."""
    tables = []
    for key, value in flat.items():
        value = anchored(value, folder) if isinstance(value, str) else value
        for name in reversed(key.split(".")):
            value = {name: value}
        tables.append(value)
    return merge(*tables)


def _short(key: str) -> str:
    """`network.snake` as `snake`, and `loss.name` as `loss`."""
    return key.removesuffix(".name").rpartition(".")[2]


def spelt(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), default=str)
