"""What a server and a door's replica tell each other."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from openveinnet.gallery.audit.events import Outcome
from openveinnet.gallery.audit.policy import AttemptPolicy
from openveinnet.gallery.recognition.roster import Member

TEMPLATES_AT_ONCE = 128
"""About a megabyte, so that a removal never waits long behind a large import."""
EVENTS_AT_ONCE = 200

Number = Annotated[int, Field(ge=0, lt=2**63)]
Moment = Annotated[float, Field(gt=0, lt=2**35)]
"""In Unix time, and within the years that a date can have."""
Text = Annotated[str, Field(max_length=500, pattern=r"^[^\x00]*$")]
Tag = Annotated[str, Field(pattern="^[0-9]{1,18}:[0-9a-f]{0,64}$")]
"""Stands for one person for ever: through a rename, an erasure, and a restore that reuses their id."""


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")


class Logged(Message):
    """An event. Its holder, time and action tell it from every other."""

    time: Moment
    action: Text
    outcome: Outcome
    reason: Text | None = None
    person: Tag | None = None
    name: Text | None = None
    """It is logged only if there is no tag, or if the gallery has never known that tag."""


class Pulse(Message):
    """The answer to a door's frequent question whether there is anything new."""

    door: str
    now: Moment
    version: str
    """Changes with anything that an `Update` holds."""
    receipt: float | None
    """The time of the last event that the log has from this door. A restore may take it back."""
    log_end: int
    news: list[Logged]
    """What happened elsewhere that bears on the door's locks, or on what it knows of its window."""


class Position(Message):
    """A place in the gallery's list of changes."""

    edition: Text
    change: Number
    token: Text | None


class Wish(Message):
    """What a door has, and what it lacks."""

    position: Position | None = None
    people: Annotated[list[Number], Field(max_length=TEMPLATES_AT_ONCE)] = []
    """The ids of some whose templates it still lacks."""
    sightings: Annotated[list[Text], Field(max_length=1000)] = []
    """The keys of those that it has."""


class Listed(Message):
    """A person who may use the door."""

    member: Member
    tag: Tag
    prints: str
    """A hash of their references, by which a door knows that it has them already."""
    complete: bool = True
    """False if their references are left out."""


class Terms(Message):
    """What a door decides by, besides its people."""

    version: str
    position: Position
    settings: bytes
    policy: AttemptPolicy
    references: int
    """In the whole gallery. A search's threshold rests on it."""


class Sighted(Message):
    """What a recent enrolment showed of the sensor's window."""

    person_id: int
    data: bytes


class Update(Message):
    terms: Terms
    asked: list[int] | None
    """The ids of those it is about, or None for everybody. Whoever of them is not in `people` must go."""
    people: list[Listed]
    sightings: dict[str, Sighted | None]
    """By key. Those that the door has are None."""


class ModelFile(Message):
    onnx: bytes


class Delivery(Message):
    after: float | None
    """The receipt that these events follow."""
    events: Annotated[list[Logged], Field(min_length=1, max_length=EVENTS_AT_ONCE)]


class Receipt(Message):
    time: float | None
    """Of the last event that the log has from this door."""
