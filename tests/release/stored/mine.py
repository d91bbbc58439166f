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
