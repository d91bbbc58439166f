import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from openveinnet import CaptureRefusedError, load_dataset, load_matcher
from openveinnet.capture import Geometry, crop_finger, detect_geometry, read_capture
from openveinnet.capture.geometry import lay_down
from openveinnet.capture.v2.outline import find_outline
from openveinnet.synthetic import Sensor, capture

FRAME = Geometry("frame", "lying")
MATCHER = load_matcher("v2")


def lying_frame(seed):
    sensor = Sensor.draw(seed, "frame")
    return lay_down(read_capture(capture(sensor, seed, 1, 1, 1, 1)), sensor.geometry.pose)


FINGER = lying_frame(1)


def moved(image, degrees=0.0, zoom=1.0, aside=0.0):
    height, width = image.shape
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, zoom)
    matrix[1, 2] += aside * height
    return cv2.warpAffine(image, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)


def score(first, second, geometry=FRAME):
    return MATCHER.compare(*(MATCHER.extract(image, geometry)[None] for image in (first, second))).item()


@settings(max_examples=15)
@given(
    st.floats(0.35, 0.65), st.floats(-0.2, 0.2), st.floats(0.15, 0.25), st.sampled_from([0.03, 0.15, 0.95])
)
def test_the_outline_is_the_fingers_and_not_the_housings(centre, tilt, radius, background):
    down, right = np.linspace(0, 1, 240)[:, None], np.linspace(-0.5, 0.5, 480)
    across = (down - centre - tilt * right) / radius
    housing = np.where(down < 0.04, 0.7, background)
    frame = np.where(abs(across) < 1, 0.45 - 0.1 * across**2 + 0.05 * np.sin(9 * right), housing)
    outline = find_outline(frame.astype(np.float32))
    axis = centre + tilt * (outline.columns / 480 - 0.5)
    assert np.median(abs(outline.edges / 240 - [axis - radius, axis + radius])) < 0.02


@settings(max_examples=15)
@given(st.floats(-12, 12), st.floats(0.8, 1.15), st.floats(-0.08, 0.08))
def test_a_loosely_framed_finger_still_matches(degrees, zoom, aside):
    assert score(FINGER, moved(FINGER, degrees, zoom, aside)) > MATCHER.threshold(1e-6)


@pytest.mark.parametrize("kind", ["frame", "crop"])
def test_a_short_capture_gives_a_short_crop_at_the_same_scale(kind):
    sensor = Sensor.draw(1, kind)
    whole = lay_down(read_capture(capture(sensor, 1, 1, 1, 1, 1)), sensor.geometry.pose)
    short = whole[:, : 3 * whole.shape[1] // 5]
    geometry = detect_geometry([whole, short], kind, "lying", version=2)
    lengths = [crop_finger(image, geometry, version=2).usable.any(axis=0).mean() for image in (whole, short)]
    assert lengths[1] < 0.8 * lengths[0]
    assert score(whole, short, geometry) > MATCHER.threshold(1e-6)


@pytest.mark.parametrize("kind", ["frame", "crop"])
@pytest.mark.parametrize("seed", range(6))
def test_the_pose_is_detected_from_one_pair(kind, seed):
    sensor = Sensor.draw(seed, kind)
    found = detect_geometry([capture(sensor, seed, 1, 1, 1, shot) for shot in (1, 2)], version=2)
    assert (found.kind, found.pose) == (kind, sensor.geometry.pose)


def spoilt(image):
    for gain in 2, 3, 5, 8:
        yield np.minimum(gain * image, 1)
    yield cv2.equalizeHist(np.rint(255 * image).astype(np.uint8))


def assert_right_or_refused(images, pose):
    decided = 0
    for image in (each for clean in images for each in spoilt(clean)):
        try:
            assert detect_geometry([image], version=2).pose == pose
            decided += 1
        except CaptureRefusedError as refusal:
            assert "--pose" in str(refusal)
    assert decided >= len(images)


def test_an_overexposed_frame_never_gets_a_wrong_pose():
    assert_right_or_refused([lying_frame(seed) for seed in range(5)], "lying")


@pytest.mark.parametrize(("folder", "pose"), [("sensors/fv-usm", "standing"), ("rigs/posed", "lying")])
def test_nor_does_a_real_one(shared, folder, pose):
    captures = load_dataset(shared / "data" / folder).captures[::3]
    assert_right_or_refused([read_capture(each.path) for each in captures], pose)


def test_a_given_pose_is_taken_where_none_can_be_found():
    square = cv2.GaussianBlur(np.random.default_rng(0).uniform(0.2, 0.7, (120, 120)), (0, 0), 3)
    with pytest.raises(CaptureRefusedError):
        detect_geometry([(square + square.T) / 2], version=2)
    assert detect_geometry([square], pose="standing", version=2).pose == "standing"


def test_the_background_in_a_crop_that_was_cut_askew_is_not_usable():
    outline, (height, width) = find_outline(FINGER), FINGER.shape
    top = float(np.median(outline.edges[0]))
    centre = (width / 2, top + 0.3 * outline.width)
    turned = cv2.warpAffine(FINGER, cv2.getRotationMatrix2D(centre, 8, 1), (width, height), None, 1, 1)
    cut = cv2.getRectSubPix(turned, (round(2.2 * outline.width), round(0.7 * outline.width)), centre)
    crop = crop_finger(cut, Geometry("crop", "lying"), version=2)
    middle = crop.pixels[:, 50:110][crop.usable[:, 50:110]]
    assert not crop.usable.all() and crop.usable.mean() > 0.5
    assert np.ptp(middle) < 0.8 * np.ptp(cut)
