"""The crop's versions, side by side. A new one is a package beside `v1`, and a line here."""

from openveinnet.capture import v1
from openveinnet.capture.crop import Cropper
from openveinnet.errors import InputError

CROPPERS = {
    1: v1.CROPPER,
}


def cropper(version: int) -> Cropper:
    """That version's geometry detection, outline, crop and quality check. Raises `InputError`."""
    if version not in CROPPERS:
        known = ", ".join(map(str, CROPPERS))
        raise InputError(f"there is no crop version {version}; this openveinnet has {known}")
    return CROPPERS[version]
