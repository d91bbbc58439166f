"""Made-up sensors, and the captures that they take of made-up people."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from openveinnet.capture import Geometry, Kind
from openveinnet.compute.arrays import Bytes
from openveinnet.synthetic.anatomy import Finger, grow_finger
from openveinnet.synthetic.camera import Camera, draw_camera
from openveinnet.synthetic.crops import Window, draw_window, render_crop
from openveinnet.synthetic.fields import log_uniform
from openveinnet.synthetic.frames import Housing, draw_housing, render_frame

# Streams of a seed. They start high, so that no finger here is one that training grew from the same seed.
_SENSOR, _PERSON, _FINGER, _SESSION, _SHOT = range(100, 105)
_FRAME_SIZES = ((200, 480), (240, 320), (250, 560), (192, 384))
_CROP_SIZES = ((64, 160), (80, 240), (96, 192))


@dataclass(frozen=True)
class Sensor:
    geometry: Geometry
    size: tuple[int, int]
    """Across the finger and along it, in pixels."""
    window: Window
    camera: Camera
    housing: Housing

    @classmethod
    def draw(cls, seed: int, kind: Kind = "frame") -> Self:
        """A working sensor: training meets worse ones."""
        rng = np.random.default_rng([seed, _SENSOR])
        sizes = _FRAME_SIZES if kind == "frame" else _CROP_SIZES
        geometry = Geometry(kind, "lying" if rng.random() < 0.75 else "standing")
        housing = draw_housing(rng)
        camera = draw_camera(rng)
        brightest = 0.35 if kind == "frame" and housing.background > 1 else 0.5
        camera = replace(
            camera,
            contrast=float(np.clip(camera.contrast, 0.8, 1.5)),
            levels=None,
            exposure=rng.uniform(0.25, brightest),
            noise=min(camera.noise, 0.008),
            unevenness=camera.unevenness / 2,
        )
        window = draw_window(rng, unrolled=kind == "frame")
        return cls(geometry, sizes[rng.integers(len(sizes))], window, camera, housing)


def capture(sensor: Sensor, seed: int, person: int, finger: int, session: int, shot: int) -> Bytes:
    """One 8-bit capture. The same numbers give the same finger on every sensor, and the same image on one.

    A person has a size of hand and takes more or less care; a session has its own way of laying the finger
    down and its own exposure.
    """
    traits = np.random.default_rng([seed, _PERSON, person])
    build, motion = traits.uniform(0.92, 1.08), log_uniform(traits, 0.4, 1.1)
    habit = np.random.default_rng([seed, _SESSION, person, finger, session])
    window = replace(
        sensor.window,
        length=sensor.window.length / build,
        centre=sensor.window.centre + habit.normal(0, 2),
        turn=habit.normal(0, 0.05),
    )
    camera = replace(sensor.camera, exposure=sensor.camera.exposure * habit.uniform(0.85, 1.15))
    rng = np.random.default_rng([seed, _SHOT, person, finger, session, shot])
    anatomy = _anatomy(seed, person, finger)
    if sensor.geometry.kind == "frame":
        housing = replace(sensor.housing, radius=sensor.housing.radius * build)
        pixels = render_frame(rng, anatomy, window, camera, housing, sensor.size, motion)
    else:
        pixels = render_crop(rng, anatomy, window, camera, sensor.size, motion)[0].pixels
    image: Bytes = np.rint(pixels * 255).astype(np.uint8)
    return image if sensor.geometry.pose == "lying" else np.ascontiguousarray(np.rot90(image, -1))


@lru_cache(16)
def _anatomy(seed: int, person: int, finger: int) -> Finger:
    return grow_finger(np.random.default_rng([seed, _FINGER, person, finger]))
