"""Aligned scoring, version 2, frozen: feature maps under the best alignment, weighed by their overlap."""

import math

import cv2
import numpy as np

from openveinnet.capture import Geometry
from openveinnet.compute.arrays import Bools, Bytes, Floats
from openveinnet.matchers.alignment import Alignment
from openveinnet.matchers.learned import ModelMatcher, quantise
from openveinnet.matchers.model import Model
from openveinnet.matchers.scoring.aligned_v1 import distinctive
from openveinnet.matchers.scoring.cascade import Cascade, Levels, load_compiled
from openveinnet.matchers.scoring.search import Maps, Search, best_alignment
from openveinnet.support.errors import InputError

_PEAK_WIDTH = 0.6  # in waves over the map
_PEAK_POWER = 0.6  # as a share of the map's typical power; a wave of this power loses half of it


def flattened(cells: Floats) -> Floats:
    """The map (columns, rows, channels) with its strongest waves turned down.

    A grating or a mesh lies in a few waves, which match at many shifts; veins spread over all of them.
    """
    spectrum = np.fft.fft2(cells, axes=(0, 1))
    power = np.fft.fftshift(np.square(np.abs(spectrum)).sum(axis=-1))
    power = np.fft.ifftshift(cv2.GaussianBlur(power, (0, 0), _PEAK_WIDTH)) + 1e-12
    gains = (1 + power * power.sum() / (_PEAK_POWER * np.square(power).sum() + 1e-12)) ** -0.5
    flat = np.fft.ifft2(spectrum * gains[..., None], axes=(0, 1)).real
    return np.asarray(flat * cells.any(axis=-1, keepdims=True), np.float32)


def quality(features: Floats, usable: Bools) -> float:
    """From 0 to 1. The network is trained to give longer cells in its map where it is surer of them."""
    weights = cv2.resize(usable.astype(np.float32), features.shape[:0:-1], interpolation=cv2.INTER_AREA)
    creases = (features * weights).sum(axis=1, keepdims=True) / (weights.sum(axis=0) + 1e-6)
    length = float(np.mean(np.sqrt(np.square(features - creases).mean(axis=0)) * weights))
    return length**2 / (1 + length**2)


class AlignedMatcher(ModelMatcher):
    """A template is the embedding, the map and the quality, in one byte a number. Scores are at most 1."""

    scoring = ("aligned", 2)
    cascade = Cascade(
        coarse=Search(slide=8, roll=7, parts=5, slip_cost=0.008),
        fine=Search(
            slide=16, roll=14, parts=10, slip_cost=0.004, spreads=((0, 1), (1, 1), (1, 2)), spread_cost=0.002
        ),
        gate=0.24,
    )

    def __init__(self, model: Model, name: str) -> None:
        if not model.map_shape:
            raise InputError(f"{name} has no feature map, which aligned scoring needs")
        if min(model.map_shape[1:]) < 2:
            raise InputError(f"{name} has a feature map of one row or column, too small for aligned scoring")
        super().__init__(model, name)

    def extract(self, image: Floats, geometry: Geometry) -> Bytes:
        crop = self.crop(image, geometry)
        embedding, features = self.describe(crop, geometry)
        assert features is not None
        grade = np.array([round(255 * quality(features, crop.usable))], np.uint8)
        return np.concatenate(
            [quantise(embedding), quantise(flattened(distinctive(features, crop.usable))).ravel(), grade]
        )

    def compare(self, probes: Bytes, references: Bytes) -> Floats:
        return self.cascade.scores(self.maps(probes), self.maps(references))

    def align_templates(self, probe: Bytes, reference: Bytes) -> Alignment:
        one, other = (Maps.of(self.maps(each[None])) for each in (probe, reference))
        return best_alignment(one, other, self.cascade.fine)

    def capture_quality(self, template: Bytes) -> float:
        return int(template[-1]) / 255

    def warm_up(self, pairs: float = math.inf) -> None:
        load_compiled(self.cascade, pairs)

    def maps(self, templates: Bytes) -> Levels:
        cells = templates[:, self.model.embedding_size : -1].view(np.int8)
        return cells.reshape(len(templates), *self.model.map_shape[::-1])
