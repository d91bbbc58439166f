"""Geometry that is detected wrongly crops what all captures share, and then strangers match."""

import io
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from openveinnet import CaptureRefusedError, Gallery, compare
from openveinnet.capture import Geometry, crop_finger, detect_geometry, read_capture
from openveinnet.synthetic import Sensor, capture

CROPS, FRAMES = Sensor.draw(2, "crop"), Sensor.draw(0)


def shots(sensor, person=1):
    return [capture(sensor, 1, person, 1, 1, shot) for shot in range(3)]


def lined(image):
    image = image.copy()
    image[-1] = image[:, -1] = 227
    image[0] = image[:, 0] = 20
    return image


def as_jpeg(image):
    Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=80)
    return file.getvalue()


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(("width", "level"), [(1, 230), (2, 0), (7, 255)])
def test_a_margin_round_crops_changes_nothing(version, width, level):
    plain = shots(CROPS)
    framed = [np.pad(image, width, constant_values=level) for image in plain]
    geometries = [detect_geometry(images, version=version) for images in (plain, framed)]
    assert geometries[1].kind == "crop" and geometries[1].border == (width,) * 4
    assert Geometry.from_dict(geometries[1].to_dict()) == geometries[1]
    crops = [
        crop_finger(each[0], g, version=version) for each, g in zip((plain, framed), geometries, strict=True)
    ]
    assert np.array_equal(crops[0].pixels, crops[1].pixels)


@pytest.mark.parametrize("saved", [lambda image: image, as_jpeg])
def test_a_line_drawn_over_a_crops_rim_leaves_its_score(saved):
    pair = shots(CROPS)[:2]
    plain, marked = (compare(*(saved(change(image)) for image in pair)) for change in (np.copy, lined))
    assert marked.match and marked.score == pytest.approx(plain.score, abs=0.06)


@pytest.mark.parametrize("zoom", [1.25, 1.5, 2, 3])
@pytest.mark.parametrize("interpolation", [cv2.INTER_LINEAR, cv2.INTER_CUBIC])
def test_a_line_is_found_in_a_picture_that_was_enlarged(zoom, interpolation):
    images = [
        cv2.resize(np.pad(image, 1, constant_values=230), None, fx=zoom, fy=zoom, interpolation=interpolation)
        for image in shots(CROPS)
    ]
    found = detect_geometry(images)
    assert found.kind == "crop" and all(int(zoom) <= side <= 3 * zoom for side in found.border)


def test_a_frames_housing_is_no_border():
    assert not any(any(detect_geometry(shots(Sensor.draw(seed))).border) for seed in range(8))


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("level", [15, 200])
@pytest.mark.parametrize("part", [(0.28, 0.72), (0, 0.5), (0.2, 0.9)])
def test_a_covered_frame_is_never_taken_for_a_crop(version, level, part):
    images = shots(FRAMES)
    for image in images:
        lying = image if FRAMES.geometry.pose == "lying" else image.T
        lying[:, slice(*(round(share * lying.shape[1]) for share in part))] = level
    try:
        found = detect_geometry(images, version=version)
    except CaptureRefusedError as refusal:
        assert "--kind and --pose" in str(refusal)
    else:
        assert found.kind == "frame"


def test_a_covered_first_enrolment_is_refused(shared, tmp_path):
    images = [read_capture(shared / f"data/sdumla/011/left/index_{shot}.png") for shot in (1, 2, 3)]
    for image in images:
        image[:, 90:230] = 15 / 255
    with Gallery(tmp_path / "g.db", create=True, key_file=tmp_path / "key") as gallery:
        with pytest.raises(CaptureRefusedError):
            gallery.enroll("a", images)
        assert not gallery.people()


@pytest.mark.parametrize("change", [cv2.equalizeHist, lambda image: cv2.multiply(image, 2.5)])
def test_the_first_crop_finds_the_pose_of_harshly_exposed_frames(shared, change):
    files = sorted(Path(shared, "data/sensors/fv-usm").rglob("*.*g"))
    images = [change(np.rint(read_capture(file) * 255).astype(np.uint8)) for file in files]
    found = [detect_geometry(images[start : start + 2], version=1) for start in range(0, len(images), 2)]
    assert {(each.kind, each.pose) for each in found} == {("frame", "standing")}
