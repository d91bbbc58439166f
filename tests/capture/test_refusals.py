import pickle

import cv2
import numpy as np
import pytest
from PIL import Image

from openveinnet import CaptureRefusedError, cli, compare, load_matcher
from openveinnet.capture import Crop, crop_finger, cropper
from openveinnet.capture.v1.quality import details
from openveinnet.synthetic import Sensor, capture

FINGER = capture(Sensor.draw(1, "crop"), 0, 1, 1, 1, 1)
RANDOM = np.random.default_rng(0)
ROWS, COLUMNS = np.indices((240, 480))


def page():
    image = np.full((240, 480), 200, np.uint8)
    for line in range(30, 240, 30):
        cv2.putText(
            image, f"Line {line} of a letter, in ink", (9, line), cv2.FONT_HERSHEY_SIMPLEX, 0.9, 40, 2
        )
    return image


THINGS = {
    "black": 0 * ROWS,
    "grey": 0 * ROWS + 120,
    "white": 0 * ROWS + 255,
    "noise": RANDOM.integers(256, size=(240, 480)),
    "empty sensor": np.where(abs(ROWS - 120) < 80, 110, 25) + RANDOM.normal(0, 2, (240, 480)),
    "gradient": COLUMNS / 2,
    "checks": 60 + 120 * ((ROWS // 30 + COLUMNS // 30) % 2),
    "stripes": 120 + 30 * np.sin(ROWS / 6),
    "rings": 120 + 60 * np.sin(np.hypot(ROWS - 120, COLUMNS - 240) / 9),
    "blotches": 120 + 900 * cv2.GaussianBlur(RANDOM.normal(size=(240, 480)), (0, 0), 7),
    "page": page(),
    "banded blank": 120 + 4 * np.sin(ROWS / 4) + RANDOM.normal(0, 2, (240, 480)),
}


def as_bytes(image):
    return np.clip(image, 0, 255).astype(np.uint8)


@pytest.fixture(scope="module", params=["default", "embedding"])
def matcher(request):
    return load_matcher(request.param)


@pytest.mark.parametrize("kind", [None, "frame", "crop"])
@pytest.mark.parametrize("thing", THINGS)
def test_other_things_do_not_even_match_themselves(matcher, thing, kind):
    with pytest.raises(CaptureRefusedError):
        compare(as_bytes(THINGS[thing]), as_bytes(THINGS[thing]), matcher, kind=kind)


@pytest.mark.parametrize(
    ("spoilt", "advice"),
    [
        (FINGER * 0.04, "too dark.*turn up"),
        (FINGER * 6.0, "saturated.*turn down"),
        (cv2.GaussianBlur(FINGER, (0, 0), 7), "hold (it|the finger) still"),
    ],
    ids=["dark", "saturated", "blurred"],
)
def test_a_spoilt_capture_gets_advice(matcher, spoilt, advice):
    with pytest.raises(CaptureRefusedError, match=advice):
        compare(as_bytes(spoilt), FINGER, matcher)


@pytest.mark.parametrize(
    ("spoilt", "code"),
    [
        (FINGER // 25, "too_dark"),
        (as_bytes(FINGER * 6.0), "saturated"),
        (0.5 + 0.2 * np.sin(ROWS / 20) * np.sin(COLUMNS / 20), "blurred"),
        (RANDOM.random(FINGER.shape), "no_finger"),
    ],
    ids=range(4),
)
def test_a_refusal_has_a_code_that_reaches_another_process(spoilt, code):
    with pytest.raises(CaptureRefusedError) as caught:
        compare(spoilt, FINGER, "v1", kind="crop", pose="lying")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.code, str(copy)) == (code, str(caught.value))


def test_a_message_alone_makes_a_refusal():
    assert (CaptureRefusedError("wet").code, str(CaptureRefusedError("wet"))) == ("refused", "wet")


def test_a_dim_capture_passes(matcher):
    assert compare(as_bytes(FINGER * (25 / np.median(FINGER))), FINGER, matcher).match


def test_so_does_a_faint_one_under_louder_banding():
    crop = crop_finger(FINGER, Sensor.draw(1, "crop").geometry, (64, 160), version=2)
    faint = crop.pixels**0.3 * (1 + 0.03 * np.sin(np.arange(64, dtype=np.float32)[:, None]))
    detail, coarse = details(faint, crop.usable)
    assert detail > 1.5 * coarse
    cropper(2).check_quality(Crop(faint, crop.usable))


def test_a_crop_whose_detail_is_a_few_edges_earns_doubt():
    sensor = Sensor.draw(2, "crop")
    geometry = sensor.geometry
    finger = crop_finger(capture(sensor, 0, 1, 1, 1, 1), geometry, (64, 160), version=2)
    tower = Crop(cv2.rectangle(finger.pixels.copy(), (60, 20), (90, 63), 0.05, cv2.FILLED), finger.usable)
    assert cropper(2).doubt(finger, geometry) == 1 and cropper(2).doubt(tower, geometry) == 20


def test_a_refusal_names_the_file_and_has_status_3(tmp_path, capsys):
    Image.fromarray(FINGER).save(tmp_path / "finger.png")
    Image.fromarray(FINGER // 40).save(tmp_path / "unlit.png")
    assert cli.main(["compare", str(tmp_path / "finger.png"), str(tmp_path / "unlit.png")]) == 3
    assert "unlit.png is refused: it is too dark" in capsys.readouterr().err


def test_captures_of_unlike_shapes_get_a_warning(caplog):
    compare(FINGER, FINGER)
    assert not caplog.text
    compare(FINGER, cv2.resize(FINGER, None, fx=1.5, fy=1))
    assert "differ in shape" in caplog.text
