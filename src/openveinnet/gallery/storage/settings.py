"""What a gallery's templates and decisions depend on. It is stored sealed, so none of it can be forged."""

import hashlib
import json
import secrets
from dataclasses import asdict, dataclass, field
from typing import Self

from openveinnet.capture import Geometry
from openveinnet.gallery.thresholds import Thresholds
from openveinnet.matchers import ModelMatcher

MatcherIdentity = tuple[str, str, int]
"""The SHA-256 of the model's file, which names its crop version, then the scoring's name and version."""


def new_token() -> str:
    return secrets.token_hex(16)


def identity_of(matcher: ModelMatcher) -> MatcherIdentity:
    return hashlib.sha256(matcher.model.data).hexdigest(), *matcher.scoring


@dataclass(frozen=True)
class Settings:
    matcher_name: str
    matcher: MatcherIdentity
    geometry: Geometry | None = None
    """Decided by the first enrolment or calibration."""
    calibration: Thresholds | None = None
    gallery_id: str = field(default_factory=new_token)
    edition: str = field(default_factory=new_token)
    """Renewed when all templates are replaced, which tells other processes to load them again."""

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self) | {"geometry": self.geometry and self.geometry.to_dict()}).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        fields = json.loads(data)
        fields["matcher"] = tuple(fields["matcher"])
        if geometry := fields["geometry"]:
            fields["geometry"] = Geometry.from_dict(geometry)
        if calibration := fields["calibration"]:
            table = tuple(map(tuple, calibration.pop("table")))
            fields["calibration"] = Thresholds(table, **calibration)
        return cls(**fields)
