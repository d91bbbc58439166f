"""The crop's versions, side by side. A new one is a package beside `v1`, and a line here."""

from collections.abc import Iterable
from dataclasses import replace
from types import ModuleType

from openveinnet.capture import detection
from openveinnet.capture.crop import Crop, Cropper
from openveinnet.capture.decoding import MIN_SIDE
from openveinnet.capture.geometry import Geometry, Kind, Pose, inside
from openveinnet.capture.reading import ImageSource, listed, read_capture
from openveinnet.capture.v1 import crop as crop_v1
from openveinnet.capture.v1 import quality as quality_v1
from openveinnet.capture.v2 import crop as crop_v2
from openveinnet.capture.v2 import quality as quality_v2
from openveinnet.compute.arrays import Floats
from openveinnet.support.errors import InputError

MAX_CROP_SIDE = 4096
DEFAULT_CROP = 2


def _cropper(crop: ModuleType, quality: ModuleType, *, scaled: bool) -> Cropper:
    """All versions share the detection, and see only what lies inside the border."""

    def detect(images: Iterable[Floats], kind: Kind | None, pose: Pose | None) -> Geometry:
        geometry = detection.detect_geometry(images, kind, pose)
        return geometry if scaled else replace(geometry, scale=None)

    return Cropper(
        detect,
        lambda image, geometry: crop.trace_edges(inside(image, geometry.border), geometry),
        lambda image, geometry, size: crop.crop_finger(inside(image, geometry.border), geometry, size),
        quality.check_quality,
        quality.doubt,
    )


CROPPERS = {
    1: _cropper(crop_v1, quality_v1, scaled=False),
    2: _cropper(crop_v2, quality_v2, scaled=True),
}


def cropper(version: int) -> Cropper:
    """That version's geometry detection, outline, crop and quality check. Raises `InputError`."""
    if version not in CROPPERS:
        known = ", ".join(map(str, CROPPERS))
        raise InputError(f"there is no crop version {version}; this openveinnet has {known}")
    return CROPPERS[version]


def detect_geometry(
    captures: Iterable[ImageSource],
    kind: Kind | None = None,
    pose: Pose | None = None,
    *,
    version: int = DEFAULT_CROP,
) -> Geometry:
    """The geometry that a few captures of one sensor share, for the crop of that version."""
    return cropper(version).detect_geometry(list(map(read_capture, listed(captures))), kind, pose)


def crop_finger(
    capture: ImageSource,
    geometry: Geometry | None = None,
    size: tuple[int, int] = (64, 160),
    *,
    version: int = DEFAULT_CROP,
) -> Crop:
    """The finger, found and straightened into `size` (height, width). Its quality is not judged.

    Give all captures of a sensor one `geometry`; without it, this capture's own is detected.
    """
    if len(size) != 2 or not all(MIN_SIDE <= side <= MAX_CROP_SIDE for side in size):
        raise InputError(f"a crop's height and width must be from {MIN_SIDE} to {MAX_CROP_SIDE}, not {size}")
    image, chosen = read_capture(capture), cropper(version)
    return chosen.crop(image, geometry or chosen.detect_geometry([image], None, None), (size[0], size[1]))
