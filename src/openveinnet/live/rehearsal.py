"""Frames from a capture, for trials without a camera: the finger slides in, trembles, rests and leaves."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from openveinnet.compute.arrays import Bytes, Floats

_EXPOSURES = 3  # places at which a moving finger is drawn within a frame's time


@dataclass(frozen=True)
class Rehearsal:
    """Times are in seconds, and `shake` is a share of the frame's width."""

    empty: Bytes
    """What the sensor shows without a finger."""
    fps: float = 15
    pause: float = 0.4
    slide: float = 0.5
    tremble: float = 0.4
    rest: float = 0.8
    shake: float = 0.012
    noise: float = 2.0

    def frames(
        self, capture: Bytes, seed: int = 0, finger: Floats | None = None
    ) -> Iterator[tuple[str, Bytes]]:
        """Each frame with the name of its phase. Only the mask `finger` moves, or else the whole capture."""
        rng, width = np.random.default_rng(seed), capture.shape[1]
        mask = np.ones(capture.shape, np.float32) if finger is None else finger
        layers = cv2.merge([capture * mask, mask])
        ramp = np.linspace(1, 0, self._count(self.slide) + 1)[1:]
        away, home = np.array([-width, 0.0]), np.zeros(2)
        phases = {
            "before": [away] * self._count(self.pause),
            "arriving": [away * share**1.5 for share in ramp],
            "trembling": list(rng.normal(0, self.shake * width, (self._count(self.tremble), 2))),
            "resting": [home] * self._count(self.rest),
            "leaving": [away * (1 - share) ** 1.5 for share in ramp],
            "after": [away] * self._count(self.pause),
        }
        before, drawn = away, None
        for phase, places in phases.items():
            for place in places:
                if drawn is None or not np.array_equal(drawn, (before, place)):
                    drawn, scene = (before, place), self._scene(layers, before, place)
                before = place
                grain = self.noise * rng.standard_normal(scene.shape, np.float32)
                yield phase, np.rint(scene + grain).clip(0, 255).astype(np.uint8)

    def _count(self, seconds: float) -> int:
        return round(seconds * self.fps)

    def _scene(self, layers: cv2.typing.MatLike, start: Floats, end: Floats) -> Floats:
        """The shutter is open for the later half of the way."""
        size, way = layers.shape[1::-1], (end - start) / 2
        places = [end - way * (step + 0.5) / _EXPOSURES for step in range(_EXPOSURES)]
        moved = sum(cv2.warpAffine(layers, np.hstack([np.eye(2), place[:, None]]), size) for place in places)
        smear = [1 + 2 * round(abs(length) / _EXPOSURES / 2) for length in way]
        blurred = cv2.blur(np.asarray(moved) / _EXPOSURES, smear)
        return np.asarray(blurred[..., 0] + (1 - blurred[..., 1]) * self.empty, np.float32)
