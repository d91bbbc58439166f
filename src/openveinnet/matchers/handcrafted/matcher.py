"""The handcrafted methods as matchers.

A crop has the same height whatever the sensor, so a setting in its pixels scales with the finger's width.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from openveinnet.capture import Crop, Geometry, cropper
from openveinnet.capture.refusals import refusal
from openveinnet.compute.arrays import Bools, Bytes, Floats
from openveinnet.matchers.alignment import Alignment
from openveinnet.matchers.base import Matcher
from openveinnet.matchers.handcrafted.curvature import maximum_curvature
from openveinnet.matchers.handcrafted.filters import FILTERS
from openveinnet.matchers.handcrafted.floors import Brightness, Pixels
from openveinnet.matchers.handcrafted.scoring import (
    ROWS,
    correlations,
    miura_alignment,
    miura_scores,
    pack,
    unpack,
)
from openveinnet.matchers.handcrafted.tracking import repeated_line_tracking
from openveinnet.matchers.handcrafted.wide_lines import wide_lines

Detector = Callable[[Floats, Bools], Bools]
"""From a crop and its mask to the map of its veins."""


def _packed(veins: Bools) -> Bytes:
    if not veins.any():
        raise refusal("no_veins")
    return pack(veins)


class _VeinMatcher(Matcher):
    """A template is a map of veins, a bit a pixel."""

    SIZE: tuple[int, int]

    def __init__(self, name: str, detect: Detector, filters: Sequence[str] = ()) -> None:
        self.name, self._detect, self._filters = name, detect, filters

    def _crop(self, image: Floats, geometry: Geometry) -> Crop:
        return cropper(self.crop_version).usable_crop(image, geometry, self.SIZE)

    def veins_in(self, template: Bytes) -> Bools:
        return unpack(template, self.SIZE)


class MiuraMatcher(_VeinMatcher):
    """Veins of the straightened, masked finger, compared over shifts. Scores run from 0 to 0.5."""

    SIZE = (ROWS, 192)
    REACH = (18, 28)
    TRIM = (6, 16)

    def extract(self, image: Floats, geometry: Geometry) -> Bytes:
        crop = self._crop(image, geometry)
        # The wide line detector's tolerance is in grey levels, so every sensor is brought to one exposure.
        pixels = crop.pixels * np.float32(0.5 / max(float(np.median(crop.pixels)), 0.01))
        for name in self._filters:
            pixels = FILTERS[name](pixels)
        return _packed(self._detect(pixels, crop.usable))

    def compare(self, probes: Bytes, references: Bytes) -> Floats:
        return miura_scores(probes, references, self.REACH, self.TRIM)

    def align_templates(self, probe: Bytes, reference: Bytes) -> Alignment:
        return miura_alignment(self.veins_in(probe), self.veins_in(reference), self.REACH, self.TRIM)


class PlainMatcher(_VeinMatcher):
    """As the OpenVeinNet paper runs these methods: no mask, no shifts. Scores run from −1 to 1."""

    SIZE = (100, 300)

    def extract(self, image: Floats, geometry: Geometry) -> Bytes:
        crop = self._crop(image, geometry)
        return _packed(self._detect(crop.pixels, np.ones(self.SIZE, bool)))

    def compare(self, probes: Bytes, references: Bytes) -> Floats:
        return correlations(probes, references, math.prod(self.SIZE))


_DETECTORS: dict[str, Detector] = {
    "mcp": partial(maximum_curvature, sigma=2),
    "rlt": partial(repeated_line_tracking, starts=3000, distance=1, width=11),
    "wld": partial(wide_lines, radius=6, tolerance=1, most=57),
    "mcp-plain": partial(maximum_curvature, sigma=3),
    "rlt-plain": partial(repeated_line_tracking, starts=1000, distance=1, width=17),
    "wld-plain": partial(wide_lines, radius=7, tolerance=2, most=41),
}


def handcrafted_matcher(name: str) -> Matcher:
    """The matcher for one of `HANDCRAFTED` or `FLOORS` in `openveinnet.matchers`."""
    for floor in Brightness, Pixels:
        if name == floor.name:
            return floor()
    if name.endswith("-plain"):
        return PlainMatcher(name, _DETECTORS[name])
    method, *filters = name.split("-")
    return MiuraMatcher(name, _DETECTORS[method], filters)
