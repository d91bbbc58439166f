"""A gallery in this process, asked as a server would be."""

from dataclasses import asdict

from openveinnet.compute.arrays import Bytes
from openveinnet.gallery import Attempt, AttemptPolicy, Gallery, Probe
from openveinnet.live.health import Health


class Local:
    def __init__(self, gallery: Gallery, door: str, policy: AttemptPolicy) -> None:
        self.gallery, self.door, self.policy = gallery, door, policy
        self._judged: tuple[Bytes, Probe] | None = None

    def judge(self, capture: Bytes, deadline: float | None = None) -> float | None:
        probe = self.gallery.read(capture, by=self.door, deadline=deadline)
        self._judged = capture, probe
        return probe.quality

    def report(self, health: Health) -> None:
        self.gallery.report(self.door, asdict(health))

    def attempt(
        self, capture: Bytes, claim: str | None, deadline: float | None = None, card: str | None = None
    ) -> Attempt:
        """The capture that was last judged needs no second template."""
        judged, self._judged = self._judged, None
        probe = judged[1] if judged and judged[0] is capture else capture
        return self.gallery.attempt(
            probe, claim, by=self.door, card=card, policy=self.policy, deadline=deadline
        )
