"""The runs of a study. A run's folder is named after all that decides its result."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from openveinnet.capture import Kind, Pose
from openveinnet.errors import InputError
from openveinnet.importing import code_digest, portable
from openveinnet.studies.definition.embeddings import StoredEmbeddings
from openveinnet.studies.definition.imported import import_method
from openveinnet.studies.definition.methods import Method
from openveinnet.studies.plan.splits import Split, Subset, file_digest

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
    crop_version: int = 1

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
            from openveinnet.training.stored_recipes import with_paths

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
        }

    @property
    def folder(self) -> Path:
        key = hashlib.sha256(json.dumps([self.method.label, self.identity()], sort_keys=True).encode())
        words = slug(self.method.label), slug(self.test.name)
        seed = [] if self.seed is None else [f"seed{self.seed}"]
        return self.out / RUNS_FOLDER / "_".join([*words, *seed, key.hexdigest()[:10]])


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
    runs = []
    for method in methods:
        learns, digest, crop = _inspect(method)
        if learns and not splits[0].train:
            raise InputError(f"{method.label} needs a dataset to train on; give another with --data")
        seeded = learns or (method.kind == "embeddings" and "{seed}" in method.source)
        for split in splits:
            tests_differ = len({each.test.sha256 for each in split.by_seed.values()}) > 1
            for seed in seeds if seeded or tests_differ else [None]:
                own = split.by_seed.get(seeds[0] if seed is None else seed, split)
                run = Run(method, own.train if learns else (), own.test, seed, digest, kind, pose, out, crop)
                runs.append(_with_its_file(run) if method.kind == "embeddings" else run)
    return runs


def _inspect(method: Method) -> tuple[bool, str | None, int]:
    """Whether the study trains the method, the hash of the model or code that it names, and its crop."""
    if method.kind == "python":
        return import_method(method.source).learns, code_digest(method.source), 1
    if method.kind == "matcher" and (identity := method.matcher().model_identity()):
        return False, identity.weights, identity.crop_version
    if method.recipe:
        from openveinnet.training.stored_recipes import own_code

        digests = [str(code_digest(path)) for path in own_code(method.recipe).values()]
        return True, " ".join(digests) or None, method.recipe["data"].get("crop_version", 1)
    return False, None, 1


def _with_its_file(run: Run) -> Run:
    file = Path(run.method.source.replace("{seed}", str(run.seed)).replace("{test}", run.test.name))
    StoredEmbeddings(file).extraction(run.test.load(check=False))  # a bad file is refused before any run
    return replace(run, method=replace(run.method, source=str(file)), source_sha256=file_digest(file))


def _described(subset: Subset) -> dict[str, Any]:
    return {"name": subset.name, "captures": len(subset), "sha256": subset.sha256}
