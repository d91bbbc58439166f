"""The files of a run's folder: the checkpoint, the weights and the exported model."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
import safetensors.torch
from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open
from torch import Tensor

from openveinnet.matchers import model_path
from openveinnet.matchers.model import METADATA_KEY, MODEL_FILE, ModelInfo
from openveinnet.support.errors import InputError
from openveinnet.support.files import atomic_write

CHECKPOINT_FILE = "checkpoint.safetensors"
WEIGHTS_FILE = "weights.safetensors"
CURVES_FOLDER = "curves"
WEIGHTS_VERSION, CHECKPOINT_VERSION = 1, 2

_LOCK_FILE = ".lock"

Tensors = dict[str, Tensor]


def prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    return {f"{prefix}.{name}": tensor for name, tensor in tensors.items()}


def section(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    """The inverse of `prefixed`, ignoring tensors with other prefixes."""
    start = f"{prefix}."
    return {name.removeprefix(start): tensor for name, tensor in tensors.items() if name.startswith(start)}


def write_tensors(path: Path, tensors: Mapping[str, Tensor], header: Mapping[str, Any]) -> None:
    packed = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    metadata = {METADATA_KEY: json.dumps({"version": WEIGHTS_VERSION, **header}, sort_keys=True)}
    atomic_write(path, safetensors.torch.save(packed, metadata))


def read_header(path: Path, *keys: str) -> dict[str, Any]:
    """The header that `write_tensors` wrote. Raises `InputError` unless the file is whole and has `keys`."""
    try:
        with safe_open(path, framework="pt") as file:
            header: dict[str, Any] = json.loads(file.metadata()[METADATA_KEY])
        newest = CHECKPOINT_VERSION if "tally" in header else WEIGHTS_VERSION
        if header["version"] not in range(1, newest + 1):
            raise InputError(f"{path} has format {header['version']!r}, not {newest}; upgrade openveinnet")
        return header | {key: header[key] for key in keys}
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not what `openveinnet train` wrote there") from error


def checkpoint_header(out: Path) -> dict[str, Any]:
    """That of the run in `out`. Empty if there is none, or if resuming will say what is wrong with it."""
    with suppress(InputError):
        return read_header(out / CHECKPOINT_FILE, "recipe", "init", "data")
    return {}


def read_tensors(path: Path, *keys: str) -> tuple[Tensors, dict[str, Any]]:
    """The tensors and the header, as `read_header` checks it."""
    header = read_header(path, *keys)
    with safe_open(path, framework="pt") as file:
        return {name: file.get_tensor(name).clone() for name in file.keys()}, header  # noqa: SIM118


@dataclass(frozen=True)
class Weights:
    """A trained network and its loss's parameters, from which another run can start."""

    tensors: Tensors
    info: ModelInfo
    data: str
    """The fingerprint of the task that they were trained on."""
    file: Path | None = None

    def digest(self) -> str:
        return hashlib.sha256(safetensors.torch.save(self.tensors)).hexdigest()

    def save(self, folder: str | os.PathLike[str]) -> None:
        header = {"model": self.info.to_json(), "data": self.data}
        write_tensors(Path(folder, WEIGHTS_FILE), self.tensors, header)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Weights":
        """From a run's folder, its weights file, the model beside that, or a shipped model's name."""
        file = model_path(path)
        if file.is_dir():
            file = file / WEIGHTS_FILE
        elif file.suffix == ".onnx":
            file = file.with_name(WEIGHTS_FILE)
        if not file.is_file():
            raise InputError(f"cannot start from {file}: there is no such file")
        tensors, header = read_tensors(file, "model", "data")
        return cls(tensors, ModelInfo.from_json(header["model"], file), header["data"], file)


def described(graph: bytes, info: ModelInfo) -> bytes:
    """An ONNX model with `info` inside it, in place of any that it had."""
    model = onnx.load_from_string(graph)
    onnx.helper.set_model_props(model, {METADATA_KEY: info.to_json()})
    return bytes(model.SerializeToString())


def write_model(path: Path, graph: bytes, info: ModelInfo) -> None:
    atomic_write(path, described(graph, info))


def check_folder(folder: Path) -> None:
    """Raise `InputError` unless `folder` is new, empty or a run that can be resumed."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; --out needs a folder")
    if (folder / CHECKPOINT_FILE).exists():
        return
    for name in (MODEL_FILE, WEIGHTS_FILE):
        if (folder / name).exists():
            raise InputError(
                f"{folder} already holds {name} and no checkpoint to resume; choose another --out"
            )


@contextmanager
def claim_folder(folder: Path) -> Iterator[None]:
    """Keep other runs out of `folder`. The system lifts the lock if the process is killed."""
    check_folder(folder)
    lock = FileLock(folder / _LOCK_FILE)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except Timeout as error:
        raise InputError(f"another process is training in {folder}") from error
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error
    try:
        for name in (CHECKPOINT_FILE, WEIGHTS_FILE, MODEL_FILE):
            for leftover in folder.glob(f".{name}.*.partial"):
                leftover.unlink()
        yield
    finally:
        lock.release()
