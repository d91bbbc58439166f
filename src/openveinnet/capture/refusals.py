"""Why a capture is refused, and what to do about it. Programs rely on the codes, so none may change."""

from openveinnet.support.errors import CaptureRefusedError

ADVICE = {
    "no_finger": "no finger shows clearly; lay a finger flat along the sensor, hold it still and try again",
    "too_dark": "it is too dark; check that a finger is in place, or turn up the light or the exposure",
    "saturated": "it is saturated; cover the light with the finger, or turn down the light or the exposure",
    "blurred": "it is blurred; hold the finger still, and check the focus and that the glass is clean",
    "unclear_pose": "no finger shows clearly enough to tell which way it lies; check the light",
    "no_veins": "no veins show in this capture; take it again",
    "no_features": "the model finds nothing to describe in this capture; take it again",
}


def refusal(code: str) -> CaptureRefusedError:
    return CaptureRefusedError(ADVICE[code], code=code)
