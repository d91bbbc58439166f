"""A trained network as one ONNX file that describes itself and runs without PyTorch."""

import dataclasses
import hashlib
import json
import math
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import cv2
import numpy as np

from openveinnet.capture import CROPPERS, Geometry, cropper
from openveinnet.compute.arrays import Floats
from openveinnet.compute.runtime import open_session
from openveinnet.matchers.revisions import revised_description
from openveinnet.matchers.thresholds import Table
from openveinnet.support.errors import InputError

MODEL_FILE = "model.onnx"
MODEL_VERSION = 1
METADATA_KEY = "openveinnet"

MAX_MODEL_BYTES = 2**30
MAX_INPUT_SIDE = 1024

InputKind = Literal["crop", "stored"]


def network_input(
    image: Floats, geometry: Geometry, kind: InputKind, size: tuple[int, int], crop_version: int = 1
) -> Floats:
    """What a network sees of a capture, in training and in use: its crop or all of it, at (H, W)."""
    if kind == "crop":
        return cropper(crop_version).crop(image, geometry, size).pixels
    return np.asarray(cv2.resize(image, size[::-1], interpolation=cv2.INTER_AREA), dtype=np.float32)


@dataclass(frozen=True)
class ModelInfo:
    """All that is needed, besides the weights, to use a model and to say where it came from."""

    recipe: dict[str, Any]
    size: tuple[int, int]
    input: InputKind = "crop"
    crop_version: int = 1
    scoring: str = "cosine"
    scoring_version: int = 1
    trained_on: frozenset[str] = frozenset()
    images_seen: int = 0
    thresholds: dict[str, Table] = field(default_factory=dict)
    """A table for each scoring, under its name. Another version than the model's own is `aligned 2`, say."""
    measured_fmr: float = 1.0
    """Thresholds for lower rates than this are extrapolated."""
    least_odds: float = 0.0
    """Some networks give the odds of a finger as their embedding's length. A shorter one is refused."""

    def __post_init__(self) -> None:
        tables = [pair for table in self.thresholds.values() for pair in table]
        if not (
            all(0 < side <= MAX_INPUT_SIDE for side in self.size)
            and all(0 < fmr <= 1 and math.isfinite(score) for fmr, score in tables)
            and 0 < self.measured_fmr <= 1
            and 0 <= self.least_odds < math.inf
        ):
            raise ValueError("a size, rate or threshold is out of range")

    def to_json(self) -> str:
        fields = dataclasses.asdict(self) | {"trained_on": sorted(self.trained_on)}
        return json.dumps({"version": MODEL_VERSION, **fields})

    @classmethod
    def from_json(cls, text: str, source: Path | str) -> Self:
        """Raises `InputError`, naming `source`, for a description that is damaged or of another version."""
        # Pydantic could check these fields, but loading it adds 0.12 s to the 0.6 s that `compare` takes.
        try:
            fields = revised_description(text)
            if fields["version"] != MODEL_VERSION:
                raise InputError(
                    f"{source} has model format {fields['version']!r} and this openveinnet reads "
                    f"format {MODEL_VERSION}; upgrade openveinnet"
                )
            height, width = fields["size"]
            kinds: dict[str, InputKind] = {"crop": "crop", "stored": "stored"}
            return cls(
                recipe=dict(fields["recipe"]),
                size=(int(height), int(width)),
                input=kinds[fields["input"]],
                crop_version=int(fields["crop_version"]),
                scoring=str(fields["scoring"]),
                scoring_version=int(fields["scoring_version"]),
                trained_on=frozenset(map(str, fields["trained_on"])),
                images_seen=int(fields["images_seen"]),
                thresholds={
                    scoring: tuple(sorted((float(fmr), float(score)) for fmr, score in table))
                    for scoring, table in dict(fields["thresholds"]).items()
                },
                measured_fmr=float(fields["measured_fmr"]),
                least_odds=float(fields["least_odds"]),
            )
        except (KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
            raise InputError(f"{source} is not a model made by `openveinnet train`") from error


class Model:
    """An exported network, from the bytes of its file. Safe to share between threads."""

    def __init__(self, data: bytes, source: Path | str) -> None:
        """`source` says in messages where the bytes came from."""
        self.data, self._source = data, source
        try:
            self._session = open_session(data)
        except Exception as error:  # ONNX Runtime's errors share no narrower base class
            raise InputError(f"{source} is not an ONNX model, or is damaged") from error
        metadata = self._session.get_modelmeta().custom_metadata_map
        self.info = ModelInfo.from_json(metadata.get(METADATA_KEY, ""), source)
        if self.info.crop_version not in CROPPERS:
            raise InputError(f"{source} needs crop version {self.info.crop_version}; upgrade openveinnet")
        self._outputs = [output.name for output in self._session.get_outputs()]
        try:
            embedding, features = self.run(np.zeros(self.info.size, np.float32))
        except Exception as error:
            raise InputError(f"{source} is damaged: its network does not fit its description") from error
        self.embedding_size = len(embedding)
        self.map_shape: tuple[int, ...] = () if features is None else features.shape
        """Channels, rows and columns of the feature map, or nothing if the model has none."""

    def __reduce__(self) -> tuple[type[Self], tuple[bytes, Path | str]]:
        """The runtime's session cannot be pickled, so another process opens its own."""
        return type(self), (self.data, self._source)

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the file, in hex."""
        return hashlib.sha256(self.data).hexdigest()

    @classmethod
    def open(cls, path: str | Path) -> Self:
        """From a run's folder or its `model.onnx`."""
        path = Path(path)
        path = path / MODEL_FILE if path.is_dir() else path
        try:
            if path.stat().st_size > MAX_MODEL_BYTES:
                raise InputError(f"{path} is above the limit of {MAX_MODEL_BYTES >> 30} GiB for a model")
            return cls(path.read_bytes(), path)
        except OSError as error:
            raise InputError(f"cannot read the model {path}: {error.strerror}") from error

    def run(self, pixels: Floats) -> tuple[Floats, Floats | None]:
        """The embedding (D,) and the feature map (C, h, w), if it has one, of one input of `info.size`."""
        image = np.ascontiguousarray(pixels[None, None], dtype=np.float32)
        outputs = dict(zip(self._outputs, self._session.run(None, {"image": image}), strict=True))
        return outputs["embedding"][0], outputs["feature_map"][0] if "feature_map" in outputs else None
