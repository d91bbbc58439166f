"""The latest frames: whether they show a scene at rest, and the one capture that they give."""

from collections import deque

import numpy as np

from openveinnet.compute.arrays import Bytes
from openveinnet.live.screening import Look

# In `Glance.motion`. In a frame 320 pixels wide, these are shifts of about 2, 3 and 7 pixels.
UNMOVED, STILL, TREMBLING = 0.04, 0.1, 0.5

STILL_SECONDS = 0.199  # so that frames 0.2 s apart count, however their times are rounded
_STRICT_SECONDS, _LENIENT_SECONDS = 0.6, 2.0
_OLD_SECONDS = 1.0  # a stream may repeat a slow camera's picture, but not for this long


class Window(deque[Look]):
    def add(self, look: Look) -> None:
        self.append(look)
        while len(self) > 2 and look.frame.seconds - self[1].frame.seconds >= STILL_SECONDS:
            self.popleft()

    def is_still(self, waited: float) -> bool:
        """The longer a finger has `waited`, the more it may tremble, but it may never creep on."""
        *earlier, latest = self
        if latest.frame.seconds - self[0].frame.seconds < STILL_SECONDS:
            return False
        motions = [latest.glance.motion(look.glance) for look in earlier]
        if motions[0] > max(STILL, 2 * motions[len(motions) * 3 // 4]):
            return False
        most = np.interp(waited, (_STRICT_SECONDS, _LENIENT_SECONDS), (STILL, TREMBLING))
        return bool((np.median(motions) if waited > _LENIENT_SECONDS else max(motions)) <= most)

    def is_fresh(self) -> bool:
        """Whether it holds a new picture, and no old one. A frozen camera shows a still finger too."""
        return any(look.new for look in list(self)[1:]) and all(look.age < _OLD_SECONDS for look in self)

    def capture(self) -> Bytes:
        """The mean of the sharpest frame and those that lie just as it does, which has less noise."""
        sharpest = max((look.glance for look in self), key=lambda glance: glance.sharpness)
        alike = [look.frame.pixels for look in self if look.glance.motion(sharpest) <= UNMOVED]
        return np.asarray(np.rint(np.mean(alike, axis=0, dtype=np.float32)), np.uint8)
