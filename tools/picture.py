"""Draw docs/synthetic.png: `python -m tools.picture`."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from openveinnet.capture import crop_finger, read_capture
from openveinnet.capture.geometry import lay_down
from openveinnet.synthetic import Sensor, capture

SIZE = (80, 200)
SENSORS = (1, 4, 7, 18)


def column(seed: int) -> np.ndarray:
    sensor = Sensor.draw(seed)
    frame = read_capture(capture(sensor, seed, 1, 1, 1, 1))
    crop = crop_finger(frame, sensor.geometry, SIZE, version=2).pixels
    detail = np.log(crop + 0.02) - cv2.GaussianBlur(np.log(crop + 0.02), (0, 0), 5)
    contrast = np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), 10) + 1e-4)
    small = cv2.resize(lay_down(frame, sensor.geometry.pose), SIZE[::-1], interpolation=cv2.INTER_AREA)
    panels = small / small.max(), crop / crop.max(), 0.55 + 0.17 * detail / contrast
    return np.vstack([np.pad(panel, 2, constant_values=1) for panel in panels])


if __name__ == "__main__":
    sheet = np.hstack([column(seed) for seed in SENSORS]).clip(0, 1)
    Image.fromarray(np.rint(sheet * 255).astype(np.uint8)).save(Path("docs/synthetic.png"), optimize=True)
