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

    def judge(self, capture: Bytes) -> None:
        refuse_as(self.gallery.preview(capture, by=self.door))

    def attempt(self, capture: Bytes, claim: str | None) -> Attempt:
        return self.gallery.attempt(capture, claim, by=self.door, policy=self.policy)


def refuse_as(preview: Preview) -> None:
    if preview.refusal:
        raise CaptureRefusedError(preview.refusal, code=preview.code)
