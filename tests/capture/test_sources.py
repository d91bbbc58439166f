"""Files that are easily misread, and the forms in which a capture may be handed over."""

import array
import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from openveinnet import Gallery, InputError, compare
from openveinnet.capture import read_capture
from tests.capture.test_reading import FIRST, SECOND, saved
from tests.gallery.fixtures import keys  # noqa: F401

TWELVE = np.rint(FIRST * (4095 / 255)).astype(np.uint16)
STORED = {
    1: np.asarray,
    2: np.fliplr,
    3: lambda image: np.rot90(image, 2),
    4: np.flipud,
    5: lambda image: image.swapaxes(0, 1),
    6: np.rot90,
    7: lambda image: np.rot90(image, 2).swapaxes(0, 1),
    8: lambda image: np.rot90(image, -1),
}
"""How a picture lies in a file of each orientation."""


def tiff(pixels, order="<", photometric=1, orientation=1):
    """Uncompressed, and written by hand so that no library's idea of a tag plays a part."""
    data = pixels.astype(pixels.dtype.newbyteorder(order)).tobytes()
    tags = {256: pixels.shape[1], 257: len(pixels), 258: 8 * pixels.itemsize, 262: photometric, 273: 8}
    tags |= {274: orientation, 277: pixels[0, 0].size, 278: len(pixels), 279: len(data)}
    tags[339] = 3 if pixels.dtype.kind == "f" else 1
    head = struct.pack(f"{order}2sHI", b"II" if order == "<" else b"MM", 42, 8 + len(data))
    entries = b"".join(struct.pack(f"{order}HHII", tag, 4, 1, value) for tag, value in tags.items())
    return head + data + struct.pack(f"{order}H", len(tags)) + entries + bytes(4)


def png(pixels, orientation=1):
    """16 bits, with 2 (grey and alpha), 3 or 4 channels."""
    height, width, channels = pixels.shape
    exif = Image.Exif()
    exif[0x0112] = orientation
    chunks = (
        b"IHDR" + struct.pack(">IIBB3x", width, height, 16, {2: 4, 3: 2, 4: 6}[channels]),
        b"eXIf" + exif.tobytes()[6:],
        b"IDAT" + zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels), 1),
        b"IEND",
    )
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


@pytest.fixture
def reads_as(tmp_path):
    def check(data, expected):
        (path := tmp_path / "capture").write_bytes(data)
        with Image.open(path) as image:
            for source in path, data, image:
                np.testing.assert_allclose(read_capture(source), expected, atol=2e-5)

    return check


@pytest.mark.parametrize("orientation", STORED)
def test_a_turned_file_is_read_upright(orientation, reads_as):
    colours = STORED[orientation](np.dstack([TWELVE] * 3))
    reads_as(tiff(STORED[orientation](FIRST), orientation=orientation), FIRST / 255)
    reads_as(tiff(colours[..., 0], orientation=orientation), TWELVE / 4095)
    reads_as(tiff(colours, photometric=2, orientation=orientation), TWELVE / 4095)
    reads_as(png(colours, orientation), TWELVE / 4095)


@pytest.mark.parametrize("order", "<>")
def test_a_tiff_whose_white_is_zero(order, reads_as):
    floats = (1 - FIRST / 255).astype(np.float32)
    for pixels in 255 - FIRST, 65535 - FIRST.astype(np.uint16) * 257, floats:
        reads_as(tiff(pixels, order, photometric=0), FIRST / 255)
    for black in 4095, 65535:
        reads_as(tiff(black - TWELVE, order, photometric=0), TWELVE / 4095)


def test_twelve_bits_in_deep_colour_are_read_as_the_grey_file(reads_as):
    opaque = np.full_like(TWELVE, 65535)
    for channels in [TWELVE, opaque], [TWELVE] * 3, [TWELVE] * 3 + [opaque]:
        reads_as(png(np.dstack(channels)), TWELVE / 4095)
    reads_as(
        cv2.imencode(".ppm", np.dstack([TWELVE[:24, :24]] * 3))[1].tobytes(), read_capture(TWELVE[:24, :24])
    )
    reads_as(png(np.dstack([TWELVE, 0 * TWELVE, 0 * TWELVE])), 0.299 * TWELVE / 4095)


def test_colour_that_fills_sixteen_bits_is_read_by_its_high_byte_as_released(reads_as):
    reads_as(png(np.dstack([FIRST.astype(np.uint16) * 256 + 200] * 3)), FIRST / 255)


def test_a_dim_pgm_has_the_depth_that_it_states(reads_as):
    dim = TWELVE[:32, :48] // 50
    reads_as(b"P5 48 32 4095\n" + dim.astype(">u2").tobytes(), dim / 4095)


def test_a_stated_depth_holds_for_a_dim_capture(monkeypatch, reads_as):
    monkeypatch.setenv("OPENVEINNET_BIT_DEPTH", "12")
    reads_as(saved(TWELVE // 50, "PNG"), TWELVE // 50 / 4095)
    reads_as(png(np.dstack([TWELVE // 50] * 3)), TWELVE // 50 / 4095)
    reads_as(saved(FIRST, "PNG"), FIRST / 255)
    with pytest.raises(InputError, match="says 12 bits"):
        read_capture(TWELVE * 16)
    monkeypatch.setenv("OPENVEINNET_BIT_DEPTH", "twelve")
    with pytest.raises(InputError, match="from 8 to 16"):
        read_capture(TWELVE)


def test_unlike_depths_get_one_warning(caplog):
    from openveinnet.capture import depth

    depth._warn_of_unlike_depths.cache_clear()
    depth._depths_seen.cache_clear()
    for pixels in TWELVE, TWELVE, FIRST:
        read_capture(pixels)
    assert not caplog.text
    for pixels in TWELVE // 50, TWELVE // 5:
        read_capture(pixels)
    assert caplog.text.count("OPENVEINNET_BIT_DEPTH") == 1


def just_written(data):
    file = io.BytesIO()
    file.write(data)
    return file


@pytest.mark.parametrize(
    "form",
    [
        io.BytesIO,
        just_written,
        bytearray,
        memoryview,
        lambda data: np.frombuffer(data, np.uint8),
        lambda data: array.array("B", data),
        lambda data: Image.open(io.BytesIO(data)),
        lambda data: Image.open(io.BytesIO(data)).convert("RGB"),
    ],
    ids=range(8),
)
def test_a_capture_in_any_form(form, tmp_path):
    source = form(saved(FIRST, "PNG"))
    assert compare(source, SECOND) == compare(FIRST, SECOND)
    with Gallery(tmp_path / "gallery.db", create=True) as gallery:
        assert gallery.enroll("Ann", source).added == 1 and gallery.verify("Ann", source)


def test_the_callers_image_is_left_as_it_was():
    exif = Image.Exif()
    exif[0x0112] = 6
    for form in "JPEG", "PNG":
        image = Image.open(io.BytesIO(saved(np.rot90(FIRST).copy(), form, exif=exif)))
        assert read_capture(image).shape == FIRST.shape == np.asarray(image).T.shape


@pytest.mark.parametrize("source", [None, 4, [1, 2], io.StringIO("text")], ids=range(4))
def test_what_is_no_capture_is_named(source):
    with pytest.raises(InputError, match="a capture is a path"):
        compare(source, FIRST)


@pytest.mark.parametrize("form", ["PNG", "BMP", "JPEG"])
def test_a_closed_image_is_bad_input(form, tmp_path):
    (tmp_path / "capture").write_bytes(saved(FIRST, form))
    with Image.open(tmp_path / "capture") as image:
        pass
    with pytest.raises(InputError, match="closed"):
        read_capture(image)
