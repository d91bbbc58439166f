from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from openveinnet import InputError, load_matcher
from openveinnet.capture import Geometry, read_capture, versions
from openveinnet.capture.v1.outline import COLUMNS, find_outline
from openveinnet.datasets import load_dataset
from openveinnet.synthetic import Sensor, capture

FRAME = Geometry("frame", "lying")
crop_finger = partial(versions.crop_finger, version=1)
detect_geometry = partial(versions.detect_geometry, version=1)


def band(centre, tilt, radius, background):
    """A finger whose brightness tells the place across it, and its edges at the outline's columns."""
    down, right = np.linspace(0, 1, 240)[:, None], np.linspace(-0.5, 0.5, 480)
    across = (down - centre - tilt * right) / radius
    axis = centre + tilt * ((np.arange(COLUMNS) + 0.5) / COLUMNS - 0.5)
    frame = np.where(abs(across) < 1, 0.4 + 0.05 * across, background).astype(np.float32)
    return frame, axis - radius, axis + radius


@settings(max_examples=25)
@given(st.floats(0.45, 0.55), st.floats(-0.2, 0.2), st.floats(0.15, 0.3), st.sampled_from([0.02, 0.15, 0.9]))
def test_a_finger_is_found_and_straightened_wherever_it_lies(centre, tilt, radius, background):
    frame, top, bottom = band(centre, tilt, radius, background)
    outline = find_outline(frame)
    assert abs(outline.top - top).max() < 0.02 and abs(outline.bottom - bottom).max() < 0.02
    straight = crop_finger(band(0.5, 0, 0.25, 0.1)[0], FRAME, (64, 160)).pixels
    assert abs(crop_finger(frame, FRAME, (64, 160)).pixels - straight)[2:-2, 8:-8].max() < 0.01


@pytest.mark.parametrize("kind", ["frame", "crop"])
@pytest.mark.parametrize("seed", range(6))
def test_geometry_is_detected_from_one_pair(kind, seed):
    sensor = Sensor.draw(seed, kind)
    images = [read_capture(capture(sensor, seed, 1, 1, 1, shot)) for shot in (1, 2)]
    assert detect_geometry(images) == sensor.geometry


def test_geometry_can_be_overridden():
    sensor = Sensor.draw(0)
    frame, pose = capture(sensor, 0, 1, 1, 1, 1), sensor.geometry.pose
    assert detect_geometry([frame], kind="crop", pose=pose) == Geometry("crop", pose)
    other = "lying" if pose == "standing" else "standing"
    assert detect_geometry([frame], kind="frame", pose=other) == Geometry("frame", other)
    with pytest.raises(InputError, match="frame or crop"):
        detect_geometry([frame], kind="roi", pose="lying")


def test_a_ready_made_crop_is_only_turned():
    image = np.random.default_rng(0).uniform(0.3, 0.6, (160, 64)).astype(np.float32)
    assert np.array_equal(crop_finger(image, Geometry("crop", "standing"), (64, 160)).pixels, np.rot90(image))


def test_glare_and_what_lies_beyond_the_tip_are_not_usable():
    frame = band(0.5, 0, 0.25, 0.03)[0]
    frame[:, 400:] = 0.03
    cv2.circle(frame, (150, 120), 20, 1.0, cv2.FILLED)
    usable = crop_finger(frame, FRAME, (64, 160)).usable
    assert not usable[32, 50] and not usable[:, 135:].any() and usable[:, 70:120].all()


@pytest.mark.parametrize(
    ("folder", "kind", "pose"),
    [
        ("vera", "frame", "lying"),
        ("sdumla", "frame", "lying"),
        ("fv-usm", "crop", "standing"),
        ("sensors/mmcbnu", "frame", "lying"),
        ("sensors/utfvp", "frame", "lying"),
        ("sensors/polyu", "frame", "lying"),
        ("sensors/fv-usm", "frame", "standing"),
    ],
)
def test_real_sensors_are_recognised_from_one_capture(shared, folder, kind, pose):
    captures = load_dataset(shared / "data" / folder).captures
    found = {detect_geometry([read_capture(each.path)]) for each in captures[:: len(captures) // 6 or 1]}
    assert found == {Geometry(kind, pose)}


@pytest.mark.parametrize(
    ("folder", "change", "pose"),
    [
        ("sensors/fv-usm", lambda image: np.minimum(5 * image, 1), "standing"),
        ("vera", lambda image: cv2.resize(image, (224, 224), interpolation=cv2.INTER_AREA), "lying"),
    ],
    ids=["overexposed", "squeezed into a square"],
)
def test_the_pose_of_altered_frames_is_found(shared, folder, change, pose):
    images = [change(read_capture(each.path)) for each in load_dataset(shared / "data" / folder).captures[:8]]
    assert detect_geometry(images).pose == detect_geometry(images[2:4]).pose == pose


def test_the_public_crop_takes_any_capture_and_is_the_matchers():
    path = Path(__file__).parents[1] / "matchers" / "pinned" / "frame-1a.png"
    matcher, image = load_matcher("v1"), read_capture(path)
    expected = versions.cropper(matcher.crop_version).crop(image, matcher.detect_geometry([image]), (64, 160))
    for crop in crop_finger(path), crop_finger(path.read_bytes(), detect_geometry([path]), version=1):
        assert np.array_equal(crop.pixels, expected.pixels) and np.array_equal(crop.usable, expected.usable)
    with pytest.raises(InputError, match="no crop version 0"):
        crop_finger(path, version=0)
    with pytest.raises(InputError, match="height and width"):
        crop_finger(path, size=(0, 160))
