"""A crop, and what each version of it provides."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from openveinnet.capture.geometry import Geometry, Kind, Pose
from openveinnet.compute.arrays import Bools, Doubles, Floats


@dataclass(frozen=True)
class Crop:
    """The finger along the width, grey values in [0, 1]."""

    pixels: Floats
    usable: Bools
    """False where a pixel is saturated, unlit, outside the frame or beyond the finger's ends."""


@dataclass(frozen=True)
class Cropper:
    """One version of the way from a capture to its crop. Each step may raise `CaptureRefusedError`."""

    detect_geometry: Callable[[Iterable[Floats], Kind | None, Pose | None], Geometry]
    """The geometry that a few captures of one sensor share. A given kind or pose is taken as it is."""
    outline: Callable[[Floats, Geometry], Doubles | None]
    """For pictures: the top and bottom edge (2, n) at even steps along the image laid down, as fractions of
    its height. NaN where the finger does not reach, and None if no edges are looked for."""
    crop: Callable[[Floats, Geometry, tuple[int, int]], Crop]
    """The crop at a size (height, width). Every size shows the same part of the finger."""
    check_quality: Callable[[Crop], object]
    """Refuses a crop that shows too little usable finger."""
    doubt: Callable[[Crop, Geometry], float] = lambda crop, geometry: 1.0
    """How many times surer than usual a model must be that the crop shows a finger. It can exceed 1 for a
    frame, because an outline that misses the finger crops the housing, which is alike in every capture."""

    def usable_crop(self, image: Floats, geometry: Geometry, size: tuple[int, int]) -> Crop:
        """The crop, unless its quality refuses it."""
        self.check_quality(crop := self.crop(image, geometry, size))
        return crop
