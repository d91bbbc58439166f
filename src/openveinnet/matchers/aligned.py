"""Compare captures by their feature maps, under the best alignment."""

import cv2
import numpy as np

from openveinnet.arrays import Bytes, Floats
from openveinnet.capture import Geometry, crop_finger
from openveinnet.errors import InputError
from openveinnet.matchers.alignment import aligned_scores
from openveinnet.matchers.learned import ModelMatcher, quantise
from openveinnet.matchers.model import Model


class AlignedMatcher(ModelMatcher):
    """A template is the embedding, then the feature map, in one byte a number. Scores are at most about 1."""

    scoring = ("aligned", 1)

    def __init__(self, model: Model, name: str) -> None:
        if not model.map_shape:
            raise InputError(f"{name} has no feature map, which aligned scoring needs")
        super().__init__(model, name)

    def extract(self, image: Floats, geometry: Geometry) -> Bytes:
        crop = crop_finger(image, geometry, self.model.info.size)
        embedding, features = self.describe(crop)
        assert features is not None
        usable = cv2.resize(
            crop.usable.astype(np.float32), features.shape[:0:-1], interpolation=cv2.INTER_AREA
        )
        return np.concatenate([quantise(embedding), quantise((features * usable).T).ravel()])

    def compare(self, probes: Bytes, references: Bytes) -> Floats:
        return aligned_scores(self.maps(probes), self.maps(references))

    def maps(self, templates: Bytes) -> Floats:
        """The maps of stacked templates, as `matchers.alignment` takes them."""
        cells = templates[:, self.model.embedding_size :].view(np.int8).astype(np.float32)
        cells /= np.sqrt(np.maximum(np.einsum("ij,ij->i", cells, cells), 1))[:, None]
        return cells.reshape(len(templates), *self.model.map_shape[::-1])
