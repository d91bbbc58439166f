"""How `evaluate` and `inspect` grow with a dataset:

`python -m benchmarks.evaluation.growth [--captures N N]`.

Each command runs with `--out` in a process of its own, on synthetic crops. Each finger is rendered once, and
its ten captures differ by shifts and noise. One capture in a hundred lies in another finger's folder, which
gives `inspect` something to search for.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from openveinnet.synthetic import Sensor, capture

SHOTS, SHIFT, MOVED_EVERY = 10, 4, 100
COMMANDS = ("evaluate --matcher embedding --no-tsne", "inspect")


@cache
def render(finger: int) -> np.ndarray:
    return capture(Sensor.draw(0, kind="crop"), 0, finger, 0, 0, 0)


def write_crops(folder: Path, captures: int) -> None:
    random, fingers = np.random.default_rng(0), captures // SHOTS
    for index in range(fingers * SHOTS):
        finger, (top, left) = index // SHOTS, random.integers(0, SHIFT, 2)
        window = render(finger)[top : top - SHIFT, left : left - SHIFT]
        pixels = (window + random.integers(-2, 3, window.shape)).clip(0, 255).astype(np.uint8)
        label = (finger + (index % MOVED_EVERY == 0)) % fingers
        (folder / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / str(label) / f"{index}.bmp")


def measure(command: str, dataset: Path, out: Path) -> tuple[float, float, dict]:
    """Seconds, peak megabytes, and what the command printed."""
    line = [sys.executable, "-m", "openveinnet", *command.split(), dataset, "--out", out, "--json"]
    start = time.perf_counter()
    with subprocess.Popen(line, stdout=subprocess.PIPE) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, peak / 1e6, json.loads(printed)


def main(sizes: list[int]) -> None:
    for size in sizes:
        with tempfile.TemporaryDirectory() as name:
            write_crops(Path(name, "crops"), size)
            for command in COMMANDS:
                seconds, megabytes, found = measure(command, Path(name, "crops"), Path(name, "out"))
                line = f"{command}, {found['captures']:,} captures: {seconds:.1f} s, {megabytes:.0f} MB"
                line += f"; {found['failed_to_acquire']} refused"
                if "mislabelled" in found:
                    line += f", {len(found['mislabelled'])} mislabelled of {-(-size // MOVED_EVERY)} moved"
                print(line, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--captures", type=int, nargs="+", default=[1_400, 14_000], metavar="N")
    main(parser.parse_args().captures)
