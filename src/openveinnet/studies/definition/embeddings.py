"""A method of one's own, as a file of embeddings that another program computed."""

import unicodedata
import zipfile
import zlib
from pathlib import Path

import numpy as np

from openveinnet.capture import Geometry
from openveinnet.compute.arrays import Bytes, Doubles, Floats
from openveinnet.datasets import Dataset
from openveinnet.evaluation.extraction import Extraction, Failure
from openveinnet.matchers import Matcher
from openveinnet.support.errors import InputError

MAX_GIGABYTES = 2


class StoredEmbeddings(Matcher):
    """Cosines of the rows of a `.npz` file with the arrays `paths` (N) and `embeddings` (N, D)."""

    def __init__(self, file: Path) -> None:
        self.name, self._file = file.name, file
        paths, self._embeddings = _read(file)
        self._rows: dict[tuple[str, ...], int] = {}
        for row, path in enumerate(paths):
            if self._rows.setdefault(_steps(path), row) != row:
                raise InputError(f"{file} lists {path} twice")

    def extract(self, image: Floats, geometry: Geometry) -> Bytes:
        raise InputError(f"{self._file} holds embeddings of its own captures only")

    def compare(self, probes: Bytes, references: Bytes) -> Floats:
        left, right = (side.view(np.float32).astype(np.float64) for side in (probes, references))
        return np.asarray(left @ right.T, np.float32)

    def extraction(self, dataset: Dataset) -> Extraction:
        """The dataset's templates. A row of zeros, or one with a NaN, is a failure to acquire."""
        owners: dict[int, Path] = {}
        for capture in dataset.captures:
            row = self._row(capture.path)
            if row in owners:
                raise InputError(
                    f"one path in {self._file} fits both {owners[row]} and {capture.path}; "
                    "give paths from the dataset's folder"
                )
            owners[row] = capture.path
        embeddings = self._embeddings[list(owners)]
        lengths = np.linalg.norm(embeddings, axis=1)
        acquired = np.isfinite(lengths) & (lengths > 0)
        units = np.ascontiguousarray(embeddings[acquired] / lengths[acquired, None], np.float32)
        failed = (path for path, good in zip(owners.values(), acquired, strict=True) if not good)
        failures = tuple(Failure(path, "its embedding is zero or not finite") for path in failed)
        return Extraction(units.view(np.uint8), acquired, failures)

    def _row(self, path: Path) -> int:
        """The row with the longest path that is an end of this one."""
        steps = _steps(str(path))
        for start in range(len(steps)):
            if steps[start:] in self._rows:
                return self._rows[steps[start:]]
        raise InputError(
            f"{self._file} has no embedding for {path}; give paths from the dataset's folder, "
            "and NaN for a capture that failed"
        )


def _steps(path: str) -> tuple[str, ...]:
    steps = unicodedata.normalize("NFC", path).replace("\\", "/").split("/")
    return tuple(step for step in steps if step not in ("", ".", ".."))


def _read(file: Path) -> tuple[list[str], Doubles]:
    expected = "expected np.savez(file, paths=list of N strings, embeddings=N×D numbers)"
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_GIGABYTES << 30:
                raise InputError(f"{file} unpacks to more than the limit of {MAX_GIGABYTES} GB")
        with np.load(file, allow_pickle=False) as arrays:
            paths, embeddings = arrays["paths"], arrays["embeddings"]
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError) as error:
        raise InputError(f"{file}: {error}; {expected}") from error
    fitting = embeddings.ndim == 2 and embeddings.size and paths.shape == embeddings.shape[:1]
    if not fitting or paths.dtype.kind != "U" or embeddings.dtype.kind not in "fiu":
        raise InputError(
            f"{file} has paths of {paths.dtype} {paths.shape} and embeddings of "
            f"{embeddings.dtype} {embeddings.shape}; {expected}"
        )
    return paths.tolist(), embeddings.astype(np.float64)
