"""How `stored/` was made, with the code of the first release:

    mkdir /tmp/first && git archive 820c6de src | tar -x -C /tmp/first
    PYTHONPATH=/tmp/first/src python -m tests.release.make_stored

Those files stand for what users have, and are never made again: if their test fails, the code is wrong.
The fingers are synthetic, and the keys guard nothing.
"""

import hashlib
import json
import lzma
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save

from tests.release import stored
from tests.release.serving import ask, serving
from tests.release.stored import CHECKPOINT, STORED, done

SOURCES_SHA256 = "f1903ad903cc2a9a70f0a8a10aec17c0aedfb65e7060cba0c98dceade3517777"
HOUR = 3600

NETWORK = """\
height = 32
width = 64
stem_channels = [8, 8]
stem_kernels = [5, 3]
stage_channels = [8]
units = [1]
neighbours = [3]
expansion = 1
embedding_size = 16
"""
TEXTS = {
    ".gitattributes": "* -text\n",
    "tiny.toml": f"""\
batch = 8
images = 96
validations = 2
optimizer.warmup_steps = 2
data.validation_share = 0.25

[network]
{NETWORK}""",
    "tiny-synthetic.toml": f"batch = 4\nimages = 16\nvalidations = 1\n\n[network]\n{NETWORK}",
    "study.toml": f"""\
test = "b"
seeds = 2
methods = ["compact", "default", "embedding", "mcp"]

[settings]
batch = 8
images = 16

[settings.network]
{NETWORK}
[method.trained]
source = "model"

[method.exported]
source = "evaluation/embeddings.npz"

[method.mine]
source = "mine.py:Thumbnails"
""",
    "mine.py": '''\
import numpy as np

import openveinnet


class Thumbnails(openveinnet.Matcher):
    """A user's own method, with no more than the release asked of one."""

    name = "thumbnails"

    def extract(self, image, geometry):
        small = image[::8, ::8].ravel() - image.mean()
        return (small / np.linalg.norm(small)).view(np.uint8)

    def compare(self, probes, references):
        return probes.view(np.float32) @ references.view(np.float32).T
''',
}


def require_release():
    sources = b"".join(path.read_bytes() for path in sorted(stored.PACKAGE.rglob("*.py")))
    if hashlib.sha256(sources).hexdigest() != SOURCES_SHA256:
        raise SystemExit(f"{stored.PACKAGE} is not the code of 820c6de")


def make_fingers():
    done("synth --out frames --seed 1 --people 4 --fingers 1 --sessions 3 --captures 1")
    done("synth --out a --seed 2 --people 8 --kind crop")
    done("synth --out b --seed 3 --sensor 2 --people 4 --captures 1 --kind crop")


def make_galleries():
    """The backup is taken before cleo is removed. Person 4 is a stranger to both."""
    done("enroll ada frames/0001_1/1_1.png frames/0001_1/2_1.png --finger left-index --keep-images")
    done("enroll 'José/指 2' frames/0002_1/1_1.png --keep-images")
    done("enroll cleo frames/0003_1/1_1.png")
    done("synth --out calibration --seed 4 --sensor 1 --people 12")
    done("calibrate calibration/manifest.csv --fmr 0.01")
    shutil.rmtree("calibration")
    roles = {"office": "admin", "door-1": "reader", "door-2": "reader", "lost": "reader"}
    keys = {holder: done(f"gallery grant {holder} --role {role}")["key"] for holder, role in roles.items()}
    done("gallery revoke lost")
    Path("access-keys.json").write_text(json.dumps(keys, indent=2) + "\n")
    with serving("") as url:
        assert ask(url, keys["door-1"], "POST /v1/identify", "frames/0001_1/3_1.png").json()["name"]
        ask(url, keys["door-1"], "POST /v1/verify", "frames/0004_1/3_1.png", name="ada").raise_for_status()
    done("gallery backup backup.db")
    done("gallery remove cleo")
    for name, finger, folder in ("ben", "left", "0001_1"), ("ben", "right", "0001_2"), ("01", "x", "0002_1"):
        done(f"enroll {name} b/{folder}/1_1.png --finger {finger} --gallery embedding.db --matcher embedding")
    for name in stored.GALLERIES:
        stored.sql(name, "UPDATE model SET onnx = x''")
        stored.sql(name, "VACUUM")


def dump_postgres():
    """The tables that the release makes there, without their rows. Needs OPENVEINNET_TEST_POSTGRES."""
    server = os.environ["OPENVEINNET_TEST_POSTGRES"]
    url = f"{server.rpartition('/')[0]}/first_release"
    subprocess.run(["createdb", f"--maintenance-db={server}", "first_release"], check=True)
    try:
        done(f"enroll ada frames/0001_1/1_1.png --gallery {url} --key-file scratch.key")
        dump = subprocess.check_output(["pg_dump", "--schema-only", "--no-owner", url], text=True)
    finally:
        subprocess.run(["dropdb", f"--maintenance-db={server}", "first_release"], check=True)
    Path("scratch.key").unlink()
    lines = [line for line in dump.splitlines(True) if line.startswith(("CREATE", "ALTER", " ", ")"))]
    Path("postgres.sql").write_text("".join(lines))


def interrupt(line, out, steps):
    """Ctrl-C in a step that seems to take an hour, by which a resumed run is told from one begun anew."""
    from openveinnet.training.loop import _Run

    step, clock = _Run._step, time.monotonic

    def step_and_stop(self, rate):
        loss = step(self, rate)
        if self.state.tally.steps == steps:
            patch.setattr(time, "monotonic", lambda: clock() + HOUR)
            signal.raise_signal(signal.SIGINT)
        return loss

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_Run, "_step", step_and_stop)
        assert not done(f"{line} --out {out}")["finished"]
    keep(Path(out), CHECKPOINT)


def shrink(checkpoint):
    """A rate of zero left the shipped weights as they were, and makes the optimiser's moments idle."""
    with safe_open(checkpoint, "numpy") as file:
        header = file.metadata()
    tensors, first = load_file(checkpoint), load_file(stored.shipped(*stored.FIRST_WEIGHTS))
    for name, values in tensors.items():
        if "exp_avg" in name or np.array_equal(values, first.get(name.removeprefix("now."))):
            tensors[name] = np.zeros_like(values)
    Path(f"{checkpoint}.xz").write_bytes(lzma.compress(save(tensors, header)))
    checkpoint.unlink()


def make_runs():
    done(f"{stored.TRAININGS['on-datasets']} --out model")
    keep(Path("model"), "*.onnx", "*.safetensors")
    for name, steps in ("on-datasets", 6), ("from-default", 1), ("synthetic", 2):
        interrupt(stored.TRAININGS[name], f"stopped/{name}", steps)
    shrink(Path("stopped/from-default", CHECKPOINT))


def make_results():
    done("evaluate b/manifest.csv --out evaluation --fpir 0.2 --export bob-csv,bob-4col,pyeer,embeddings")
    keep(Path("evaluation"), "*.json", "*.npz", "*.csv", "*.txt")
    done(stored.STUDY)
    keep(Path("study"), "runs", "*.json", "*.csv")
    for folder in Path("study/runs").iterdir():
        keep(folder, "*.json", "*.onnx", "*.safetensors")


def keep(folder, *patterns):
    """Nothing reads pages, plots or curves back."""
    for path in folder.iterdir():
        if not any(map(path.match, patterns)):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


if __name__ == "__main__":
    require_release()
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        stored.settle_in(Path(scratch), patch)
        for name, text in TEXTS.items():
            Path(name).write_text(text)
        for make in make_fingers, make_galleries, dump_postgres, make_runs, make_results:
            make()
        shutil.copytree(scratch, STORED, ignore=shutil.ignore_patterns("__pycache__"))
