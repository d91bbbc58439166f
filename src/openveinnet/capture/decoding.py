"""From an image file's bytes to its pixels: upright, with black at zero, and with every bit that counts."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile, ImageOps, TiffImagePlugin, UnidentifiedImageError

from openveinnet.capture.depth import apparent_depth, brightest
from openveinnet.support.errors import InputError

MAX_PIXELS = 50_000_000
MIN_SIDE = 16

_FORMATS = ("PNG", "BMP", "JPEG", "PPM", "GIF", "TIFF", "WEBP")
_WHITE_IS_ZERO = 0

# Pillow opens a 16-bit TIFF whose white is zero only in the other byte order.
TiffImagePlugin.OPEN_INFO.setdefault((b"MM", _WHITE_IS_ZERO, (1,), 1, (16,), ()), ("I;16B", "I;16B"))


def decode(data: bytes, name: str) -> NDArray[Any]:
    """Raises `InputError`. It takes no path, as Pillow would map the file and scramble a turned TIFF."""
    with named_errors(name), Image.open(io.BytesIO(data), formats=_FORMATS) as image:
        deep_colour, white = _is_deep_colour(image), _stated_white(image)
        pixels = pixels_of(image, name)
    # Pillow keeps a colour's high byte, which is enough only if the sensor fills all 16 bits.
    if deep_colour and brightest(pixels) < 2**6:
        colours = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
        if colours is None:
            raise InputError(f"{name} has 16-bit colour in a form that cannot be read; save it as grey")
        return colours[..., ::-1]
    return pixels.astype(np.float32) / np.float32(white) if white else pixels


def pixels_of(image: Image.Image, name: str) -> NDArray[Any]:
    check_size(image.width, image.height, name)
    inverted = _tiff_tag(image, TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == _WHITE_IS_ZERO
    image.load()  # a TIFF turns itself here
    image = ImageOps.exif_transpose(image) or image
    if not image.mode.startswith(("I", "F")):
        return np.asarray(image.convert("L"))
    pixels = np.asarray(image)
    if inverted:  # Pillow inverts only up to 8 bits
        if image.mode == "F":
            return np.asarray(1 - pixels)
        white = (1 << apparent_depth(pixels)) - 1
        return np.asarray(white - np.minimum(pixels, white))
    return pixels


def check_size(width: int, height: int, name: str) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{name} is {width}×{height}, above the limit of {MAX_PIXELS // 10**6} megapixels")
    if min(width, height) < MIN_SIDE:
        raise InputError(f"{name} is {width}×{height}; each side needs at least {MIN_SIDE} pixels")


@contextmanager
def named_errors(name: str) -> Iterator[None]:
    """Turns what reading an image may raise into `InputError`."""
    try:
        yield
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise InputError(f"{name} is above the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{name} is cut off, or not an image in any of {', '.join(_FORMATS)}") from error
    except PermissionError as error:
        raise InputError(f"{name} cannot be opened: permission denied") from error
    except (OSError, SyntaxError, ValueError, EOFError, TypeError, cv2.error) as error:
        raise InputError(f"{name} is cut off or damaged ({error})") from error


def _tiff_tag(image: Image.Image, tag: int) -> Any:
    return image.tag_v2.get(tag) if isinstance(image, TiffImagePlugin.TiffImageFile) else None


def _layout(image: ImageFile.ImageFile) -> tuple[Any, ...]:
    """What Pillow will tell its decoder: how the samples lie and, for a PGM or PPM, their greatest value."""
    arguments = image.tile[0][3] if image.tile else None
    return arguments if isinstance(arguments, tuple) else (arguments,)


def _is_deep_colour(image: ImageFile.ImageFile) -> bool:
    layout = _layout(image)
    sixteen = str(layout[0]).endswith((";16B", ";16L", ";16N")) or layout == ("RGB", 65535)
    return sixteen and image.mode in ("RGB", "RGBA")


def _stated_white(image: ImageFile.ImageFile) -> int | None:
    """The value of white in Pillow's pixels, for a file that says that it has 9 to 15 bits."""
    if image.format == "PPM" and image.mode == "I" and _layout(image)[-1] in range(256, 65535):
        return 65535
    return 4095 if _tiff_tag(image, TiffImagePlugin.BITSPERSAMPLE) == (12,) else None
