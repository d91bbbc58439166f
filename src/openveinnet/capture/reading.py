"""The one image reader: a path, bytes or an array in, grey values in [0, 1] out."""

import io
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from openveinnet.arrays import Floats
from openveinnet.errors import InputError

ImageSource = str | os.PathLike[str] | bytes | NDArray[Any]

IMAGE_SUFFIXES = frozenset(
    {".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"}
)
MAX_PIXELS = 50_000_000
MAX_BYTES = 256 * 2**20
MIN_SIDE = 16

_FORMATS = ("PNG", "BMP", "JPEG", "PPM", "GIF", "TIFF", "WEBP")
_SENSOR_DEPTHS = (8, 10, 12, 14, 16)
_HOT_PIXELS = 0.001
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def read_capture(source: ImageSource) -> Floats:
    """Grey values (height, width) in [0, 1], turned as the file's EXIF data says.

    An array is grey, RGB or RGBA; floats run from 0 to 1. Raises `InputError` for what cannot be read.
    """
    if isinstance(source, np.ndarray):
        return _grey(source, "the image array")
    if isinstance(source, bytes):
        _check_bytes(len(source), "the image")
        return _decode(io.BytesIO(source), "the image")
    path = Path(source)
    if not path.is_file():
        raise InputError(f"{path} {'is not an image file' if path.exists() else 'does not exist'}")
    _check_bytes(path.stat().st_size, str(path))
    return _decode(path, str(path))


def _decode(file: Path | io.BytesIO, name: str) -> Floats:
    try:
        with Image.open(file, formats=_FORMATS) as image:
            _check_size(image.width, image.height, name)
            ImageOps.exif_transpose(image, in_place=True)
            is_deep = image.mode.startswith(("I", "F"))
            pixels = np.asarray(image if is_deep else image.convert("L"))
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise InputError(f"{name} is above the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{name} is cut off, or not an image in any of {', '.join(_FORMATS)}") from error
    except PermissionError as error:
        raise InputError(f"{name} cannot be opened: permission denied") from error
    except (OSError, SyntaxError, ValueError, EOFError, TypeError) as error:
        raise InputError(f"{name} is cut off or damaged ({error})") from error
    return _grey(pixels, name)


def _check_bytes(size: int, name: str) -> None:
    if size == 0:
        raise InputError(f"{name} is empty")
    if size > MAX_BYTES:
        raise InputError(f"{name} is above the limit of {MAX_BYTES >> 20} MiB")


def _check_size(width: int, height: int, name: str) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{name} is {width}×{height}, above the limit of {MAX_PIXELS // 10**6} megapixels")
    if min(width, height) < MIN_SIDE:
        raise InputError(f"{name} is {width}×{height}; each side needs at least {MIN_SIDE} pixels")


def _grey(pixels: NDArray[Any], name: str) -> Floats:
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4):
        raise InputError(
            f"{name} has shape {pixels.shape}; expected (height, width) or 1, 3 or 4 channels last"
        )
    _check_size(pixels.shape[1], pixels.shape[0], name)
    colours = pixels[..., :3]
    full_scale = _full_scale(colours, name)
    values = colours.astype(np.float32)
    grey: Floats = (values[..., 0] if values.shape[2] == 1 else values @ _LUMA) / np.float32(full_scale)
    return np.ascontiguousarray(np.minimum(grey, 1, out=grey))


def _full_scale(pixels: NDArray[Any], name: str) -> int:
    """The value of white. Sensors put 10 or 12 bits in 16-bit files, so the brightest pixels decide."""
    if pixels.dtype.kind not in "uif":
        raise InputError(f"{name} holds {pixels.dtype} values; expected integers or floats")
    low, high = pixels.min(), pixels.max()
    if pixels.dtype.kind == "f":
        if not 0 <= low <= high <= 1:
            raise InputError(f"{name} holds floats from {low:g} to {high:g}; floats must run from 0 to 1")
        return 1
    if low < 0 or high > 2 ** _SENSOR_DEPTHS[-1] - 1:
        raise InputError(f"{name} holds values from {low} to {high}; integers must run from 0 to 65535")
    if high > 255:
        high = np.quantile(pixels, 1 - _HOT_PIXELS, method="higher")
    return next((1 << depth) - 1 for depth in _SENSOR_DEPTHS if high < 1 << depth)
