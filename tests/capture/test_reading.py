import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from openveinnet import InputError, compare, load_matcher
from openveinnet.capture import read_capture
from openveinnet.synthetic import Sensor, capture

FIRST, SECOND = (capture(Sensor.draw(1), 0, 1, 1, 1, shot) for shot in (1, 2))


def saved(image, form, **options):
    file = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(file, form, **options)
    return file.getvalue()


def deep(bits, form):
    return saved(np.rint(FIRST * ((2**bits - 1) / 255)).astype(np.uint16), form)


def hot_pixel():
    pixels = FIRST.astype(np.uint16) * 4
    pixels[3, 3] = 65535
    return saved(pixels, "PNG")


def reversed_palette():
    image = Image.fromarray(255 - FIRST).convert("P")
    image.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    return saved(image, "BMP")


def turned_jpeg():
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(np.rot90(FIRST).copy(), "JPEG", quality=98, exif=exif)


FORMS = {
    "16 bits": lambda: deep(16, "PNG"),
    "12 bits in 16": lambda: deep(12, "TIFF"),
    "10 bits in 16": lambda: deep(10, "PNG"),
    "10 bits with a hot pixel": hot_pixel,
    "RGB": lambda: saved(Image.fromarray(FIRST).convert("RGB"), "BMP"),
    "RGBA": lambda: saved(Image.fromarray(FIRST).convert("RGBA"), "PNG"),
    "reversed palette": reversed_palette,
    "TIFF": lambda: saved(FIRST, "TIFF"),
    "PGM": lambda: saved(FIRST, "PPM"),
    "JPEG turned by EXIF": turned_jpeg,
    "floats": lambda: FIRST / 255,
    "RGB array": lambda: np.dstack([FIRST] * 3),
}


@pytest.fixture(scope="module")
def matcher():
    return load_matcher("default")


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_picture_scores_alike(form, matcher, tmp_path):
    source = FORMS[form]()
    found = compare(source, SECOND, matcher)
    assert found.match
    assert found.score == pytest.approx(
        compare(FIRST, SECOND, matcher).score, abs=0.02 if "JPEG" in form else 3e-3
    )
    if isinstance(source, bytes):
        (tmp_path / "no suffix").write_bytes(source)
        assert np.array_equal(read_capture(tmp_path / "no suffix"), read_capture(source))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"", "is empty"),
        (b"path,person\n", "not an image"),
        (saved(FIRST, "PNG")[:2000], "cut off"),
        (saved(FIRST, "BMP")[:-500], "cut off"),
        (saved(FIRST, "JPEG")[:-500], "cut off"),
        (FIRST[:8], "at least 16"),
        (FIRST.astype(float), "from 0 to 1"),
        (np.full((20, 20), np.nan), "from 0 to 1"),
        (FIRST[0] / 255, "shape"),
        ("iVBORw0KGgo" * 500, "does not exist"),
        ("nowhere.png", "does not exist"),
    ],
    ids=range(11),
)
def test_bad_images_are_named(source, message):
    with pytest.raises(InputError, match=message):
        read_capture(source)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("side", [7100, 10_000, 60_000])
def test_huge_images_are_refused_by_their_header(side):
    with pytest.raises(InputError, match="50 megapixels"):
        read_capture(f"P5 {side} {side} 255\n".encode())


@settings(max_examples=60)
@given(st.sampled_from(["PNG", "BMP", "JPEG", "TIFF", "PPM"]), st.integers(0, 120), st.integers(0, 255))
@pytest.mark.filterwarnings("ignore")
def test_a_damaged_file_is_read_or_refused(form, place, value):
    data = bytearray(saved(FIRST[:32, :32].copy(), form))
    data[place] = value
    try:
        image = read_capture(bytes(data))
    except InputError:
        return
    assert image.ndim == 2 and 0 <= image.min() <= image.max() <= 1
