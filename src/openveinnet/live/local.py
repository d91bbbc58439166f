"""A gallery in this process, asked as a server would be."""

from dataclasses import dataclass

from openveinnet.arrays import Bytes
from openveinnet.errors import CaptureRefusedError
from openveinnet.gallery import Attempt, AttemptPolicy, Gallery, Preview


@dataclass(frozen=True)
class Local:
    gallery: Gallery
    door: str
    policy: AttemptPolicy

    def judge(self, capture: Bytes) -> float | None:
        return judged(self.gallery.preview(capture, by=self.door))

    def attempt(self, capture: Bytes, claim: str | None) -> Attempt:
        return self.gallery.attempt(capture, claim, by=self.door, policy=self.policy)


def judged(preview: Preview) -> float | None:
    """A preview as a `Judge` answers."""
    if preview.refusal:
        raise CaptureRefusedError(preview.refusal, code=preview.code)
    return preview.quality
