"""The latest frames: whether they show a scene at rest, and the one capture that they give."""

from collections import deque

import numpy as np

from openveinnet.arrays import Bytes
from openveinnet.live.glance import Glance
from openveinnet.live.sources import Frame

# In `Glance.motion`. In a frame 320 pixels wide, these are shifts of about 2, 3 and 7 pixels.
UNMOVED, STILL, TREMBLING = 0.04, 0.1, 0.5

STILL_SECONDS = 0.199  # so that frames 0.2 s apart count, however their times are rounded
_STRICT_SECONDS, _LENIENT_SECONDS = 0.6, 2.0


class Window(deque[tuple[Frame, Glance]]):
    def add(self, frame: Frame, glance: Glance) -> None:
        self.append((frame, glance))
        while len(self) > 2 and frame.seconds - self[1][0].seconds >= STILL_SECONDS:
            self.popleft()

    def is_still(self, waited: float) -> bool:
        """The longer a finger has `waited`, the more it may tremble, but it may never creep on."""
        *earlier, (frame, glance) = self
        if frame.seconds - self[0][0].seconds < STILL_SECONDS:
            return False
        motions = [glance.motion(other) for _, other in earlier]
        if motions[0] > max(STILL, 2 * motions[len(motions) * 3 // 4]):
            return False
        most = np.interp(waited, (_STRICT_SECONDS, _LENIENT_SECONDS), (STILL, TREMBLING))
        return bool((np.median(motions) if waited > _LENIENT_SECONDS else max(motions)) <= most)

    def capture(self) -> Bytes:
        """The mean of the sharpest frame and those that lie just as it does, which has less noise."""
        sharpest = max((glance for _, glance in self), key=lambda glance: glance.sharpness)
        alike = [frame.pixels for frame, glance in self if glance.motion(sharpest) <= UNMOVED]
        return np.asarray(np.rint(np.mean(alike, axis=0, dtype=np.float32)), np.uint8)
