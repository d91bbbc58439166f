"""The runs of a study. A run's folder is named after all that decides its result."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from openveinnet.capture import Kind, Pose
from openveinnet.matchers import ModelMatcher
from openveinnet.studies.definition.embeddings import StoredEmbeddings
from openveinnet.studies.definition.imported import import_method
from openveinnet.studies.definition.methods import Method
from openveinnet.studies.plan.splits import Split, Subset, file_digest
from openveinnet.support.errors import InputError
from openveinnet.support.importing import code_digest, portable

MAX_RUNS = 10_000
RUNS_FOLDER = "runs"


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:60]


@dataclass(frozen=True)
class Run:
    """One method on one test set. A method that no seed changes has one run there, with `seed` None."""

    method: Method
    train: tuple[Subset, ...]
    test: Subset
    seed: int | None
    source_sha256: str | None
    """Of the model, the code or the embeddings that the method names."""
    kind: Kind | None
    pose: Pose | None
    out: Path
    crop_version: int
    scoring_version: int | None = None
    """That of a model which the study does not train."""
    members: tuple["Run", ...] = ()
    """The runs whose scores a fusion joins."""
    folder_name: str = ""
    """By default, the stem and the key."""

    def __str__(self) -> str:
        return f"{self.method.label} on {self.test.name}" + (
            "" if self.seed is None else f", seed {self.seed}"
        )

    def recipe(self) -> dict[str, Any] | None:
        return self.method.recipe and self.method.recipe | {"seed": self.seed}

    def identity(self) -> dict[str, Any]:
        """Holds no path, so a study can move, with its data, to another machine."""
        method, recipe = self.method, self.recipe()
        if recipe:
            from openveinnet.training.own_code import with_paths

            recipe = with_paths(recipe, portable)
        return {
            "source": None if method.kind == "embeddings" else Path(method.source).name,
            "source_sha256": self.source_sha256,
            "recipe": recipe,
            "seed": self.seed,
            "train": [_described(subset) for subset in self.train],
            "test": _described(self.test),
            "geometry": {"kind": self.kind, "pose": self.pose},
            "crop_version": self.crop_version,
            **({"members": [member.key for member in self.members]} if self.members else {}),
        }

    @cached_property
    def key(self) -> str:
        """A digest of the identity. Settings at their defaults are left out, so a new one changes no key."""
        identity = self.identity()
        if self.method.recipe:
            from openveinnet.training.recipe import departures, stored_recipe

            identity["recipe"] = departures(stored_recipe(identity["recipe"]))
        text = json.dumps([self.method.label, identity, self.scoring_version], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:12]

    @property
    def stem(self) -> str:
        seed = [] if self.seed is None else [f"seed{self.seed}"]
        return "_".join([slug(self.method.label), slug(self.test.name), *seed])

    @property
    def folder(self) -> Path:
        return self.out / RUNS_FOLDER / (self.folder_name or f"{self.stem}_{self.key}")


def plan_runs(
    methods: Sequence[Method],
    splits: Sequence[Split],
    seeds: Sequence[int],
    out: Path,
    kind: Kind | None = None,
    pose: Pose | None = None,
) -> list[Run]:
    """Every run, by method, test set and seed. Raises `InputError` for a method that cannot be loaded."""
    if len(methods) * len(splits) * len(seeds) > MAX_RUNS:
        raise InputError(f"methods × test sets × seeds is above the limit of {MAX_RUNS:,} runs")
    runs: list[Run] = []
    for method in methods:
        taken = seeds[: method.most_seeds]
        if method.members:
            runs += _fusions(
                method, [plan_runs([each], splits, taken, out, kind, pose) for each in method.members]
            )
            continue
        learns, digest, versions = _inspect(method)
        if learns and not all(split.train for split in splits):
            raise InputError(f"{method.label} needs a dataset to train on; give another with --data")
        seeded = learns or (method.kind == "embeddings" and "{seed}" in method.source)
        for split in splits:
            tests_differ = len({each.test.sha256 for each in split.by_seed.values()}) > 1
            for seed in taken if seeded or tests_differ else [None]:
                own = split.by_seed.get(seeds[0] if seed is None else seed, split)
                train = own.train if learns else ()
                run = Run(method, train, own.test, seed, digest, kind, pose, out, *versions)
                runs.append(_with_its_file(run) if method.kind == "embeddings" else run)
    return runs


def _fusions(method: Method, members: Sequence[Sequence[Run]]) -> Iterator[Run]:
    """One for each run of the member that has the most. A member without seeds joins every seed."""
    for lead in max(members, key=lambda runs: (len(runs), runs[0].seed is not None)):
        joined = tuple(
            next(run for run in runs if run.test == lead.test and run.seed in (lead.seed, None))
            for runs in members
        )
        yield replace(lead, method=method, source_sha256=None, members=joined)


def _inspect(method: Method) -> tuple[bool, str | None, tuple[int, int | None]]:
    """Whether the study trains the method, the hash of its model or code, and its crop and scoring."""
    if method.kind == "python":
        return import_method(method.source).learns, code_digest(method.source), (method.crop_version, None)
    if method.kind == "matcher" and isinstance(matcher := method.matcher(), ModelMatcher):
        return False, matcher.model.digest, (matcher.crop_version, matcher.identity.scoring_version)
    if method.recipe:
        from openveinnet.training.own_code import own_code

        digests = [str(code_digest(path)) for path in own_code(method.recipe).values()]
        return True, " ".join(digests) or None, (method.recipe["data"]["crop_version"], None)
    return False, None, (method.crop_version, None)


def _with_its_file(run: Run) -> Run:
    if run.test.pairs:
        raise InputError(f"{run.method.label} is a file of embeddings, which a listed protocol cannot use")
    file = Path(run.method.source.replace("{seed}", str(run.seed)).replace("{test}", run.test.name))
    StoredEmbeddings(file).extraction(run.test.load(check=False))  # a bad file is refused before any run
    return replace(run, method=replace(run.method, source=str(file)), source_sha256=file_digest(file))


def _described(subset: Subset) -> dict[str, Any]:
    pairs = {"pairs_sha256": subset.pairs_sha256} if subset.pairs else {}
    return {"name": subset.name, "captures": len(subset), "sha256": subset.sha256, **pairs}
