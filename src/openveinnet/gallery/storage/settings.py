"""What a gallery's templates and decisions depend on. It is stored sealed, so none of it can be forged."""

import json
import secrets
from dataclasses import asdict, dataclass, field, replace
from typing import Literal, NamedTuple, Self

from openveinnet.capture import Geometry
from openveinnet.matchers import Identity
from openveinnet.matchers.revisions import with_newest_scoring
from openveinnet.matchers.thresholds import Thresholds

Direction = Literal["in", "out"]


def new_token() -> str:
    return secrets.token_hex(16)


class Signature(NamedTuple):
    """What a capture shows of its sensor, and not of its finger."""

    across: int
    along: int
    background: float
    """The log brightness of the border beside the finger, over that of the middle."""


@dataclass(frozen=True)
class DoorMark:
    """What an administrator has set for a door."""

    name: str
    direction: Direction | None = None
    """Whether passing it begins or ends a stay, for attendance."""
    needs_card: bool = False
    """Whether a finger opens it only together with its owner's card."""
    warnings: tuple[str, ...] = field(default=(), compare=False)
    """About a change that was just made."""


@dataclass(frozen=True)
class Settings:
    matcher_name: str
    matcher: Identity
    geometry: Geometry | None = None
    """Decided by the first enrolment or calibration."""
    calibration: Thresholds | None = None
    gallery_id: str = field(default_factory=new_token)
    edition: str = field(default_factory=new_token)
    """Renewed when all templates, or very many people's rules, change. Other processes then read again."""
    time_zone: str | None = None
    log_days: int | None = None
    """How long events stay. They stay for ever if it is None, until someone sets it, or 0, by choice."""
    signatures: tuple[Signature, ...] = ()
    """Of enrolled captures. There are none unless they were kept from the first enrolment on."""
    relearning: bool = False
    """Whether the sensor was reset, so that the next enrolment or match gives its first signature."""
    server_key: str = ""
    """Sealed, and in hexadecimal. Empty while the servers' private key follows from the gallery's key."""
    forgotten: str = ""
    """Renewed when sightings are erased, which tells other processes not to store those that they hold."""
    doors: tuple[DoorMark, ...] = ()

    def door(self, name: str | None) -> DoorMark:
        return next((door for door in self.doors if door.name == name), DoorMark(name or ""))

    def with_doors(self, *marks: DoorMark) -> Self:
        """Each takes the place of an earlier mark of the same door."""
        return replace(self, doors=tuple({door.name: door for door in (*self.doors, *marks)}.values()))

    def to_bytes(self) -> bytes:
        stored = {"matcher": self.matcher.to_list(), "geometry": self.geometry and self.geometry.to_dict()}
        return json.dumps(asdict(self) | stored).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        fields = json.loads(data)
        fields["matcher"] = Identity.from_list(fields["matcher"])
        if geometry := fields["geometry"]:
            fields["geometry"] = Geometry.from_dict(geometry)
        if calibration := fields["calibration"]:
            table = tuple(map(tuple, calibration.pop("table")))
            fields["calibration"] = Thresholds(table, **calibration)
        else:  # a calibration holds only for the scoring that it was measured with
            fields["matcher"] = with_newest_scoring(fields["matcher"])
        fields["signatures"] = tuple(Signature(*each) for each in fields.get("signatures", ()))
        marks = fields.get("doors", ())
        fields["doors"] = tuple(DoorMark(m["name"], m["direction"], m["needs_card"]) for m in marks)
        return cls(**fields)
