"""One capture at one reader: cleaned by what is remembered, and then remembered itself."""

from dataclasses import replace
from itertools import takewhile
from statistics import median

import numpy as np

from openveinnet.capture import Geometry
from openveinnet.compute.arrays import Bytes
from openveinnet.gallery.samples import Sample
from openveinnet.gallery.sensor import pattern
from openveinnet.gallery.sensor.memory import Memory
from openveinnet.gallery.sensor.sighting import Sighting, sighting_of
from openveinnet.gallery.storage.settings import Settings
from openveinnet.matchers import Matcher
from openveinnet.matchers.thresholds import Thresholds

_SURELY_OTHER = 0.25  # a `Sighting.unlikeness` beyond which two captures are surely of different fingers
_TWIN_FMR = 1e-8  # stricter than dirt alone reaches
_TWINS, _LATEST = 3, 6
_CLEAN, _DIRTY = 0.4 * pattern.CHANCE, 1.5 * pattern.CHANCE  # far apart, so that the verdict does not flicker


class Reading:
    """`sample` is what the matcher should see: the capture itself, unless it clearly shows a pattern.

    It is `suspect` if it shares a pattern with another finger, even with too few to be cleaned.
    """

    def __init__(
        self, sample: Sample, geometry: Geometry, earlier: list[Sighting], *, enrolling: bool = False
    ) -> None:
        self.sample, self._earlier = sample, earlier
        self._sighting = sighting = sighting_of(sample.image, geometry.pose)
        self._witnesses = pattern.witnesses(sighting, earlier) if sighting else []
        self.suspect = bool(self._witnesses)
        if sighting and len(self._witnesses) == 1:
            # One witness may be this very finger under another light, whose veins must stay. Only the first
            # few enrolments cannot do without it, as each would pass for the one before.
            (only,) = self._witnesses
            first = enrolling and len({s.finger for s in earlier if s.finger}) < 3
            self.suspect = sighting.unlikeness(only) >= _SURELY_OTHER
            if not first and (only.finger or not self.suspect):
                self._witnesses = []
        if sighting and self._witnesses:
            image = pattern.cleaned(sample.image, geometry.pose, sighting, self._witnesses)
            self.sample = replace(sample, image=image)

    @property
    def cleaned(self) -> bool:
        return bool(self._witnesses)

    def teach_known(
        self,
        memory: Memory,
        settings: Settings,
        reader: str,
        finger: tuple[int, str],
        *,
        enrolled: bool = False,
    ) -> None:
        """A capture that was `enrolled` teaches every reader."""
        if self._sighting:
            memory.remember(settings, None if enrolled else reader, replace(self._sighting, finger=finger))
            self._judge(memory, settings, reader, usable=True)

    def teach_refused(self, memory: Memory, settings: Settings, reader: str) -> None:
        """Dirt can be why a capture is refused, so those teach too."""
        if self._sighting:
            memory.remember(settings, reader, self._sighting)
            self._judge(memory, settings, reader, usable=False)

    def teach_unknown(
        self,
        memory: Memory,
        settings: Settings,
        reader: str,
        template: Bytes,
        matcher: Matcher,
        thresholds: Thresholds,
    ) -> None:
        """A stranger who keeps coming is known by their template, and keeps one place."""
        if not (sighting := self._sighting):
            return
        likeness = {s: float(s.trace @ sighting.trace) for s in self._earlier if not s.finger}
        alike = [s for s in likeness if s.template is not None and likeness[s] >= pattern.CHANCE]
        alike = sorted(alike, key=likeness.__getitem__)[-_TWINS:]
        twins = []
        if alike:
            templates = np.stack([s.template for s in alike if s.template is not None])
            same = matcher.compare(template[None], templates)[0] >= thresholds.nearest(_TWIN_FMR)
            twins = [s for s, twin in zip(alike, same, strict=True) if twin]
        self._witnesses = [s for s in self._witnesses if s not in twins]
        memory.remember(settings, reader, replace(sighting, template=template), twins)
        self._judge(memory, settings, reader, usable=True)

    def _judge(self, memory: Memory, settings: Settings, reader: str, *, usable: bool) -> None:
        """Dirty if the latest fingers agree with this one. Clean if a usable capture has nothing of them."""
        sighting = self._sighting
        assert sighting
        newest = sorted(self._earlier, key=lambda s: -s.time)[:_LATEST]
        others = [s for s in newest if sighting.unlikeness(s) >= pattern.SAME_FINGER]
        likeness = {s: float(s.trace @ sighting.trace) for s in others}
        unbroken = takewhile(lambda s: likeness[s] >= _CLEAN, others)
        agreeing = [s for s in unbroken if s in self._witnesses]
        if len(agreeing) > 1 and median(likeness[s] for s in agreeing) >= _DIRTY:
            memory.judge(settings, reader, min(s.time for s in agreeing))
        elif usable and len(others) > 1 and median(likeness[s] for s in others[:3]) < _CLEAN:
            memory.judge(settings, reader, None)
