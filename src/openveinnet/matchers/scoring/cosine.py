"""Compare captures by the cosine of their embeddings."""

import numpy as np

from openveinnet.capture import Geometry
from openveinnet.compute.arrays import Bytes, Floats
from openveinnet.matchers.learned import LEVELS, ModelMatcher, quantise
from openveinnet.matchers.model import network_input


def cosines(probes: Bytes, references: Bytes) -> Floats:
    """Cosines (n, m) of quantised embeddings (n, D) and (m, D).

    Every partial sum is a whole number that the float type holds exactly, so the result does not depend on
    the order in which the matrix product adds them, and hence not on the batch.
    """
    exact: type[np.floating] = np.float32 if probes.shape[1] * LEVELS**2 <= 2**24 else np.float64
    left, right = (templates.view(np.int8).astype(exact) for templates in (probes, references))
    norms = [np.sqrt(np.maximum(np.square(side).sum(axis=1), 1)) for side in (left, right)]
    scores = left @ right.T
    scores /= np.outer(*norms)
    return np.asarray(np.clip(scores, -1, 1, out=scores), dtype=np.float32)


class CosineMatcher(ModelMatcher):
    """A template is the model's embedding in one byte a number. Scores run from −1 to 1."""

    scoring = ("cosine", 1)

    def extract(self, image: Floats, geometry: Geometry) -> Bytes:
        info = self.model.info
        if info.input == "crop":
            embedding, _ = self.describe(self.crop(image, geometry), geometry)
        else:
            embedding, _ = self.model.run(network_input(image, geometry, info.input, info.size))
        return quantise(embedding)

    def compare(self, probes: Bytes, references: Bytes) -> Floats:
        return cosines(probes, references)
