"""What users of the releases have on their disks, and how to tell that it opens whole."""

import hashlib
import io
import json
import lzma
import shlex
import shutil
import sqlite3
from collections.abc import Mapping
from contextlib import closing, redirect_stdout
from functools import cache
from pathlib import Path

import pytest

import openveinnet
from openveinnet.cli import main

STORED = Path(__file__).with_name("stored")
"""The first release's files, and the captures that the second's rest on too."""
SECOND = STORED.with_name("stored-2fa6634")
PACKAGE = Path(openveinnet.__file__).parent

GALLERIES = ("gallery.db", "backup.db", "embedding.db")
FIRST_MODEL = ("*.onnx", "27aeffb73f74eb3ce5e2fbc325a5cf7e15653da2688219594fc06b4ecf48b302")
FIRST_WEIGHTS = ("*.safetensors", "bd9eeb308fff6a4901b969ca507d9ff3ee17394fd8c1d912de8868549c07fd5f")

ADA, JOSE, CLEO, STRANGER = (f"frames/000{person}_1/3_1.png" for person in (1, 2, 3, 4))

CHECKPOINT = "checkpoint.safetensors"
TRAININGS = {
    "on-datasets": "train a/manifest.csv --config tiny.toml --kind crop",
    "from-default": "train b/manifest.csv --init default --set images=8 --set batch=4 --set optimizer.rate=0",
    "synthetic": "train --preset synthetic --config tiny-synthetic.toml",
}
STUDY = "study study.toml --data a=a/manifest.csv --data b=b/manifest.csv --kind crop --out study"

# Another processor may round a few of a template's values the other way.
SCORE_TOLERANCE = 1e-3
_SCORES = {"score", "scores", "own_score", "agreement", "threshold"}
# Of these only the type is kept: wording, clocks, secrets, places, and versions of formats that can migrate.
_FREE = {"reason", "detail", "refusal", "crop", "key", "key_file", "old_key_file", "gallery", "version"}
_FREE |= {"time", "seconds", "latency_ms", "images_per_second", "pairs_per_second"}


@cache
def shipped(pattern, sha256):
    """A file that the release shipped, wherever the package keeps it now."""
    for path in PACKAGE.rglob(pattern):
        if hashlib.sha256(path.read_bytes()).hexdigest() == sha256:
            return path
    raise AssertionError(f"the package no longer holds the release's {pattern} unchanged")


def sql(path, statement, *values):
    """For a gallery that no later code has opened yet, and whose tables are therefore known."""
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(statement, values).fetchall()


def unpack(folder):
    """Copy the stored files, and put back the shipped model, which is left out of them for its size."""
    shutil.copytree(STORED, folder, dirs_exist_ok=True)
    model = Path(shutil.copy(shipped(*FIRST_MODEL), folder / "first.onnx")).read_bytes()
    for name in GALLERIES:
        sql(folder / name, "UPDATE model SET onnx = ?", model)
    for key in folder.glob("config/openveinnet/keys/*"):
        key.chmod(0o600)


def unpack_checkpoint(run):
    """One that began with the shipped weights has zeros in their place, and is compressed."""
    from safetensors import safe_open
    from safetensors.numpy import load_file, save_file

    path = run / CHECKPOINT
    path.write_bytes(lzma.decompress((run / f"{CHECKPOINT}.xz").read_bytes()))
    with safe_open(path, "numpy") as file:
        header = file.metadata()
    tensors = load_file(path)
    for name, values in load_file(shipped(*FIRST_WEIGHTS)).items():
        if (blank := tensors.get(f"now.{name}")) is not None and not blank.any():
            tensors[f"now.{name}"] = values.astype(blank.dtype)
    save_file(tensors, path, header)


def settle_in(folder, patch):
    """Work in `folder`, with its keys in place of the user's own."""
    patch.chdir(folder)
    patch.setenv("XDG_CONFIG_HOME", str(folder / "config"))
    patch.delenv("OPENVEINNET_GALLERY", raising=False)
    patch.delenv("OPENVEINNET_KEY_FILE", raising=False)


@pytest.fixture
def first_release(tmp_path, monkeypatch):
    """Opening a stored file may migrate it, so a test works in a copy of them all."""
    unpack(tmp_path)
    settle_in(tmp_path, monkeypatch)


def access_keys():
    return json.loads(Path("access-keys.json").read_bytes())


def run(line):
    """A command's exit status, and what it prints under `--json`, with paths from the working folder."""
    with redirect_stdout(io.StringIO()) as output:
        status = main([*shlex.split(line), "--json"])
    text = output.getvalue().replace(f"{Path.cwd()}/", "")
    return {"status": status, "json": json.loads(text or "null")}


def done(line):
    answer = run(line)
    assert answer["status"] == 0, line
    return answer["json"]


def assert_kept(released, now, where="the answer", key=None):
    """`now` holds all of `released`, as keys or as attributes. It may hold more."""
    if isinstance(released, dict):
        for name, value in released.items():
            keyed = isinstance(now, Mapping)
            assert name in now if keyed else hasattr(now, name), f"{where} lacks {name}: {now!r}"
            assert_kept(value, now[name] if keyed else getattr(now, name), f"{where}.{name}", name)
    elif isinstance(released, list):
        assert now is not None and len(now) == len(released), f"{where} was {released!r} and is {now!r}"
        for index, (old, new) in enumerate(zip(released, now, strict=True)):
            assert_kept(old, new, f"{where}[{index}]", key)
    else:
        assert _same(released, now, key), f"{where} was {released!r} and is {now!r}"


def _same(released, now, key):
    if key in _FREE:
        return type(now) is type(released) or {type(now), type(released)} == {int, float}
    if isinstance(released, float):
        slack = min(SCORE_TOLERANCE, abs(released) / 10) if key in _SCORES else 0
        return now == pytest.approx(released, rel=1e-4, abs=slack + 1e-12)
    return now == released and isinstance(now, bool) == isinstance(released, bool)
