"""The one image reader: a capture in any form in, grey values in [0, 1] out."""

import io
import os
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile

from openveinnet.capture.decoding import check_size, decode, named_errors, pixels_of
from openveinnet.capture.depth import white_of
from openveinnet.compute.arrays import Floats
from openveinnet.support.errors import InputError

ImageSource = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | Image.Image | NDArray[Any]

IMAGE_SUFFIXES = frozenset(
    {".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"}
)
MAX_BYTES = 256 * 2**20

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def read_capture(source: ImageSource) -> Floats:
    """Grey values (height, width) in [0, 1], turned as the file's EXIF data says.

    It takes a path, a file's bytes, a binary file, a Pillow image or an array. An array is grey, RGB or
    RGBA; floats run from 0 to 1. Raises `InputError` for what cannot be read.
    """
    # One row of bytes is a file, as `np.fromfile` gives it.
    if isinstance(source, np.ndarray) and not (source.ndim == 1 and source.dtype == np.uint8):
        return _grey(source, "the image array")
    if isinstance(source, str | os.PathLike):
        path = Path(os.fsdecode(source))
        # Path's own tests raise an error for a name that is too long, such as an image given in base64.
        if not os.path.isfile(path):  # noqa: PTH113
            missing = not os.path.exists(path)  # noqa: PTH110
            raise InputError(f"{str(path)[:500]} {'does not exist' if missing else 'is not an image file'}")
        _check_bytes(path.stat().st_size, str(path))
        with named_errors(str(path)):
            return _grey(decode(path.read_bytes(), str(path)), str(path))
    name = "the image"
    with named_errors(name):
        if not isinstance(source, Image.Image):
            pixels = decode(_bytes_of(source, name), name)
        elif file := _unread_file(source):
            pixels = decode(_bytes_of(file, name), name)
        else:
            pixels = pixels_of(source, name)
    return _grey(pixels, name)


def listed(captures: ImageSource | Iterable[ImageSource]) -> list[ImageSource]:
    """One capture or several, as a list. Bytes, files and arrays can be iterated too, but are one."""
    found: Any = captures
    single = isinstance(found, str | np.ndarray) or hasattr(found, "read") or _view(found) is not None
    return [found] if single or not isinstance(found, Iterable) else list(found)


def _unread_file(image: Image.Image) -> IO[bytes] | None:
    """The file of an image that Pillow has not yet loaded, if Pillow could lose bits of that format."""
    if not isinstance(image, ImageFile.ImageFile) or not image.tile:
        return None
    if not image.fp:
        raise InputError("the image's file was closed before its pixels were loaded")
    return image.fp if image.format in ("PNG", "PPM", "TIFF") and not image.tell() else None


def _view(source: Any) -> memoryview | None:
    try:
        return memoryview(source)
    except TypeError:
        return None


def _bytes_of(source: Any, name: str) -> bytes:
    view = _view(source)
    if view is None and hasattr(source, "read") and not isinstance(source, io.TextIOBase):
        # From its start, as Pillow reads it: a file that was just written stands at its end.
        if getattr(source, "seekable", bool)():
            source.seek(0)
        view = _view(source.read(MAX_BYTES + 1))
    if view is None:
        raise InputError(
            "a capture is a path, a file's bytes, a binary file, a Pillow image or an array, "
            f"not {'None' if source is None else type(source).__name__}"
        )
    _check_bytes(view.nbytes, name)
    return view.tobytes()


def _check_bytes(size: int, name: str) -> None:
    if size == 0:
        raise InputError(f"{name} is empty")
    if size > MAX_BYTES:
        raise InputError(f"{name} is above the limit of {MAX_BYTES >> 20} MiB")


def _grey(pixels: NDArray[Any], name: str) -> Floats:
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4):
        raise InputError(
            f"{name} has shape {pixels.shape}; expected (height, width) or 1, 3 or 4 channels last"
        )
    check_size(pixels.shape[1], pixels.shape[0], name)
    colours = pixels[..., :3]
    white = white_of(colours, name)
    values = colours.astype(np.float32)
    grey: Floats = (values[..., 0] if values.shape[2] == 1 else values @ _LUMA) / np.float32(white)
    return np.ascontiguousarray(np.minimum(grey, 1, out=grey))
