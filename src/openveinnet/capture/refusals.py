"""Why a capture is refused, and what to do about it. All versions give the same advice."""

NO_FINGER = "no finger shows clearly; lay a finger flat along the sensor, hold it still and try again"
DARK = "it is too dark; check that a finger is in place, or turn up the light or the exposure"
SATURATED = "it is saturated; cover the light with the finger, or turn down the light or the exposure"
BLURRED = "it is blurred; hold the finger still, and check the focus and that the glass is clean"
