"""Write synthetic captures as a dataset."""

import csv
from collections.abc import Callable
from itertools import product
from math import prod
from pathlib import Path

from PIL import Image

from openveinnet.capture import Kind
from openveinnet.support.errors import InputError
from openveinnet.synthetic.sensor import Sensor, capture

MAX_CAPTURES = 1_000_000
MANIFEST = "manifest.csv"


def write_dataset(
    out: Path,
    *,
    people: int = 20,
    fingers: int = 2,
    sessions: int = 2,
    captures: int = 2,
    kind: Kind = "frame",
    seed: int = 0,
    sensor: int | None = None,
    advance: Callable[[], None] = lambda: None,
) -> int:
    """Fill the new or empty folder `out` with PNG files and a manifest, and return how many there are.

    `seed` decides the people, and `sensor` (by default the same number) the sensor.
    """
    counts = (people, fingers, sessions, captures)
    if min(counts) < 1 or prod(counts) > MAX_CAPTURES:
        raise InputError(f"a synthetic set has 1 to {MAX_CAPTURES:,} captures, with at least 1 of each count")
    if min(seed, sensor or 0) < 0:
        raise InputError("seeds must be zero or more")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not an empty folder; choose another --out")
    device = Sensor.draw(seed if sensor is None else sensor, kind)
    out.mkdir(parents=True, exist_ok=True)
    with (out / MANIFEST).open("w", newline="", encoding="utf-8") as file:
        manifest = csv.writer(file)
        manifest.writerow(["path", "person", "finger", "session"])
        for person, finger, session, shot in product(*(range(1, count + 1) for count in counts)):
            name = f"{person:04}_{finger}/{session}_{shot}.png"
            (out / name).parent.mkdir(exist_ok=True)
            image = capture(device, seed, person, finger, session, shot)
            Image.fromarray(image).save(out / name, compress_level=1)
            manifest.writerow([name, f"{person:04}", finger, session])
            advance()
    return prod(counts)
