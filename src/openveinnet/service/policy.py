"""What the operator decides, and no request can change."""

from dataclasses import dataclass

from openveinnet.capture import Kind, Pose
from openveinnet.gallery import AttemptPolicy


@dataclass(frozen=True)
class Policy(AttemptPolicy):
    """The options of `serve`, whose help explains them."""

    max_upload_bytes: int = 16 << 20
    keep_images: bool = False
    kind: Kind | None = None
    pose: Pose | None = None
