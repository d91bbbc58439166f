"""What is remembered of the scene: how the empty sensor looks, and how the last finger lay."""

from dataclasses import dataclass, field
from typing import Self

from openveinnet.live.glance import Glance
from openveinnet.live.stillness import TREMBLING

ARRIVED, GONE = 0.1, 0.05  # shares of the picture that differ from the empty sensor
OTHER_SCENE, SAME_SCENE, SURELY_SAME = 0.6, 0.95, 0.98  # in `Glance.likeness`
SCENERY_SECONDS = 10  # what lies unchanged for so long may be the empty sensor

_LOOKS = 4
_LIFTED_SECONDS, _LIFTED_FRAMES = 0.25, 3
_UNSEEN_SECONDS = 2.0


@dataclass(frozen=True)
class Background:
    """The latest few looks of the empty sensor, as the light on it changes."""

    looks: tuple[Glance, ...] = ()

    def cover(self, glance: Glance) -> float:
        """The share of the picture that is not the empty sensor."""
        return min((glance.change(look) for look in self.looks), default=1.0)

    def likeness(self, glance: Glance) -> float:
        return max((glance.likeness(look) for look in self.looks), default=0.0)

    def shortfall(self, glance: Glance) -> float:
        return glance.shortfall(min(self.looks, key=glance.change)) if self.looks else 0.0

    def including(self, glance: Glance) -> Self:
        return type(self)((*self.looks, glance)[-_LOOKS:]) if self.cover(glance) > GONE / 2 else self

    def without(self, glance: Glance) -> Self:
        return type(self)(tuple(look for look in self.looks if glance.change(look) > ARRIVED))


@dataclass
class Decided:
    """A finger that has given its capture, until it is seen to be lifted.

    Glare or a few black frames hide a finger just as lifting it does. So one that shows again where it
    lay, without the empty sensor having shown in between, is the same presentation.
    """

    taken: Glance
    since: float
    background: Background
    """The empty sensor, as it was known when the finger gave its capture."""
    before: Glance | None = None
    """What lay still and was refused just before it came, which may be a new look of the empty sensor."""
    _latest: Glance = field(init=False)
    _seen: float = field(init=False)
    _bare: list[float] = field(default_factory=list)
    """The times of the latest frames, as long as they have shown the empty sensor."""

    def __post_init__(self) -> None:
        self.see(self.taken, self.since)

    def see(self, glance: Glance, now: float) -> None:
        self._latest, self._seen = glance, now

    def lies_in(self, glance: Glance) -> bool:
        """Under any light. Another finger, though it lies in the same place, has other veins."""
        return min(glance.motion(self.taken), glance.motion(self._latest)) <= TREMBLING

    def is_lifted(self, glance: Glance, now: float) -> bool:
        """To be asked of every frame."""
        if self.background.looks:
            as_before = self.before is not None and glance.change(self.before) <= GONE
            bare, patience = as_before or self.background.cover(glance) <= GONE, float(SCENERY_SECONDS)
        else:
            bare, patience = not glance.blank and glance.likeness(self.taken) < OTHER_SCENE, _UNSEEN_SECONDS
        self._bare = [*self._bare, now] if bare else []
        shown = len(self._bare) >= _LIFTED_FRAMES and now - self._bare[0] >= _LIFTED_SECONDS
        return shown or now - self._seen > patience
