"""Today's code beside the latest release, from git: `python -m benchmarks.release`. Linux only."""

import io
import json
import os
import re
import subprocess
import sys
import tarfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import figure, scratch_folder
from openveinnet.evaluation.cost import sample_frame

RELEASE = "2fa6634"
TODAY = Path(__file__).parents[1]

_FINGERS = 40

# Both trees get the same frames.
_MATCHING = """
import contextlib, json, numpy, openveinnet
from openveinnet.capture import Geometry
from openveinnet.evaluation.cost import median_seconds
matcher, frames = openveinnet.load_matcher("default"), numpy.load("frames.npy")
geometry, templates = Geometry("frame", "lying"), []
for frame in frames:
    with contextlib.suppress(openveinnet.CaptureRefusedError):
        templates.append(matcher.extract(frame, geometry))
probes, references = numpy.tile(templates[:16], (8, 1)), numpy.tile(templates[-16:], (8, 1))
extracting = median_seconds(lambda: matcher.extract(frames[0], geometry), 1)
comparing = median_seconds(lambda: matcher.compare(probes, references), 1)
print(json.dumps([1 / extracting, len(probes) * len(references) / comparing]))
"""

# The first batches grow their fingers and compile the kernels, so they are not timed.
_TRAINING = """
import time
from openveinnet.networks.cpu.allocator import keep_freed_memory
from openveinnet.training import make_recipe, synthetic_task, train_synthetic
times, batch = [], synthetic_task.SyntheticTask.batch
synthetic_task.SyntheticTask.batch = lambda *given: (times.append(time.perf_counter()), batch(*given))[1]
recipe = make_recipe("synthetic", {"images": 64 * 25, "validations": 1})
keep_freed_memory()
train_synthetic(recipe, f"run-{time.time()}", device="cpu")
print(recipe.batch * 12 / (times[24] - times[12]))
"""


def python(folder: Path, tree: Path, *arguments: str, cores: int = 2) -> str:
    """What Python prints with that tree's code."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    return subprocess.check_output(
        [sys.executable, *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": f"{tree / 'src'}:{tree}", "OMP_NUM_THREADS": str(cores)},
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
        text=True,
    )


def race(name: str, rounds: np.ndarray) -> None:
    """`rounds` has a row of two rates for each."""
    (before, after), ratios = np.median(rounds, axis=0), rounds[:, 1] / rounds[:, 0]
    spread = f"{ratios.min():.2f} to {ratios.max():.2f}"
    figure(name, f"{before:,.0f} → {after:,.0f}, {np.median(ratios):.2f}× ({spread})")


def in_turn(measure: Callable, sides: tuple, rounds: int) -> np.ndarray:
    """A shared machine's speed drifts, so the two sides alternate."""
    return np.array([[measure(side) for side in sides] for _ in range(rounds)], float)


def main() -> None:
    with scratch_folder() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=TODAY)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder / RELEASE)
        np.save(folder / "frames.npy", [sample_frame(person) for person in range(_FINGERS)])
        run, trees = partial(python, folder), (folder / RELEASE, TODAY)

        def served(tree: Path) -> str:
            module = "benchmarks.doors.service" if tree == TODAY else "benchmarks.service"  # in the release
            text = run(tree, "-m", module, "--seconds", "6", "--people", "20")
            return re.search(r"clients\D+(\d+)", text)[1]

        matching = in_turn(lambda tree: json.loads(run(tree, "-c", _MATCHING)), trees, 7)
        race("templates a second, the release → today", matching[..., 0])
        race("aligned pairs a second", matching[..., 1])
        race("verifications a second over HTTP", in_turn(served, trees, 5))
        trained = in_turn(lambda cores: run(TODAY, "-c", _TRAINING, cores=cores), (1, 2), 3)
        race("synthetic training, images a second, one core → two", trained)


if __name__ == "__main__":
    main()
