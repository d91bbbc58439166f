"""Today's code beside the first release, from the git history: `python -m benchmarks.release`. Linux only."""

import io
import json
import os
import re
import subprocess
import sys
import tarfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.gallery_common import figure, scratch_folder
from openveinnet.evaluation.cost import sample_frame

RELEASE = "820c6de"
TODAY = Path(__file__).parents[1]

_FINGERS = 40

# The same frames for both, as the release's own `bench` compares one finger with itself.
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
extracting = median_seconds(lambda: matcher.extract(frames[0], geometry), 3)
comparing = median_seconds(lambda: matcher.compare(probes, references), 4)
print(json.dumps([1 / extracting, len(probes) * len(references) / comparing]))
"""

# The first batches grow their fingers and compile the kernels, so they are not timed.
_TRAINING = """
import time
from openveinnet.networks.cpu.allocator import keep_freed_memory
from openveinnet.training import make_recipe, synthetic_task, train_synthetic
times, batch = [], synthetic_task.SyntheticTask.batch
synthetic_task.SyntheticTask.batch = lambda *given: (times.append(time.perf_counter()), batch(*given))[1]
recipe = make_recipe("synthetic", {"images": 64 * 49, "validations": 1})
keep_freed_memory()
train_synthetic(recipe, f"run-{time.time()}", device="cpu")
print(recipe.batch * 24 / (times[48] - times[24]))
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


def race(name: str, before: float, after: float, target: str) -> None:
    figure(name, f"{before:,.0f} → {after:,.0f}, {after / before:.2f}×", target)


def main() -> None:
    with scratch_folder() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=TODAY)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder / RELEASE)
        np.save(folder / "frames.npy", [sample_frame(person) for person in range(_FINGERS)])
        run, trees = partial(python, folder), (folder / RELEASE, TODAY)

        templates, pairs = zip(*(json.loads(run(tree, "-c", _MATCHING)) for tree in trees), strict=True)
        race("templates a second, the release → today", *templates, "≥ 1.6×")
        race("aligned pairs a second", *pairs, "≥ 3×")
        served = (run(tree, "-m", "benchmarks.service", "--seconds", "10") for tree in trees)
        race(
            "verifications a second",
            *(int(re.search(r"clients\D+(\d+)", text)[1]) for text in served),
            "≥ 120",
        )
        trained = (float(run(TODAY, "-c", _TRAINING, cores=cores)) for cores in (1, 2))
        race("synthetic training, images a second, one core → two", *trained, "≥ 1.7×")


if __name__ == "__main__":
    main()
