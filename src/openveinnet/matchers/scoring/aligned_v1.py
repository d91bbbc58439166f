"""Aligned scoring, version 1, frozen: compare captures by their feature maps, under the best alignment."""

import cv2
import numpy as np

from openveinnet.capture import Geometry
from openveinnet.compute.arrays import Bools, Bytes, Floats
from openveinnet.matchers.alignment import Alignment, Segment
from openveinnet.matchers.learned import LEVELS, ModelMatcher, quantise
from openveinnet.matchers.model import Model
from openveinnet.matchers.scoring.search_v1 import agreement, aligned_scores, best_shifts
from openveinnet.support.errors import InputError

_SURROUND = (2.0, 1.0)  # in cells, across the finger and along it
_SURROUND_SHARE = 0.7
_LOUDEST = 1.5  # in standard deviations


def distinctive(features: Floats, usable: Bools) -> Floats:
    """The map (columns, rows, channels) to store, from the network's (channels, rows, columns).

    All fingers have creases across them and broad shading, so those are taken out. No cell may be so loud
    that a speck or an edge decides a score, and cells that are not `usable` are silent.
    """
    cells = np.ascontiguousarray(features.T)
    weights = cv2.resize(usable.T.astype(np.float32), cells.shape[1::-1], interpolation=cv2.INTER_AREA)[
        ..., None
    ]
    creases = (cells * weights).sum(axis=1, keepdims=True) / (weights.sum(axis=1, keepdims=True) + 1e-6)
    cells = (cells - creases) * weights
    surround = cv2.GaussianBlur(cells, (0, 0), _SURROUND[0], sigmaY=_SURROUND[1]).reshape(cells.shape)
    cells -= _SURROUND_SHARE * surround * weights
    spread = np.sqrt(np.square(cells).mean() / (weights.mean() + 1e-6))
    return np.asarray(np.tanh(cells / (_LOUDEST * spread + 1e-12)), np.float32)


class AlignedMatcher(ModelMatcher):
    """A template is the embedding, then the feature map, in one byte a number. Scores are at most about 1."""

    scoring = ("aligned", 1)

    def __init__(self, model: Model, name: str) -> None:
        if not model.map_shape:
            raise InputError(f"{name} has no feature map, which aligned scoring needs")
        super().__init__(model, name)

    def extract(self, image: Floats, geometry: Geometry) -> Bytes:
        crop = self.crop(image, geometry)
        embedding, features = self.describe(crop, geometry)
        assert features is not None
        return np.concatenate([quantise(embedding), quantise(distinctive(features, crop.usable)).ravel()])

    def compare(self, probes: Bytes, references: Bytes) -> Floats:
        return aligned_scores(self.maps(probes), self.maps(references))

    def align_templates(self, probe: Bytes, reference: Bytes) -> Alignment:
        one, other = self.maps(np.stack([probe, reference]))
        shifts = best_shifts(one, other)
        cells = agreement(one, other, shifts)
        rows, columns = cells.shape
        segments = [
            Segment(
                start=shift.columns.start / columns,
                stop=shift.columns.stop / columns,
                slide=shift.slide / columns,
                roll=shift.roll / rows,
                agreement=float(cells[:, shift.columns].sum()),
            )
            for shift in shifts
        ]
        return Alignment(segments, cells)

    def capture_quality(self, template: Bytes) -> float:
        """The mean length of the map's cells: it is less where part is silent, or a few cells are loud."""
        cells = template[self.model.embedding_size :].view(np.int8).reshape(-1, self.model.map_shape[0])
        return float(np.sqrt(np.square(cells / LEVELS).mean(axis=1)).mean())

    def maps(self, templates: Bytes) -> Floats:
        """The maps of stacked templates, as `search_v1` takes them."""
        cells = templates[:, self.model.embedding_size :].view(np.int8).astype(np.float32)
        cells /= np.sqrt(np.maximum(np.einsum("ij,ij->i", cells, cells), 1))[:, None]
        return cells.reshape(len(templates), *self.model.map_shape[::-1])
