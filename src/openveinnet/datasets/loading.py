"""The one way in: a folder or a manifest becomes a `Dataset`."""

import os
from pathlib import Path

from openveinnet.capture import IMAGE_SUFFIXES
from openveinnet.datasets.dataset import Dataset
from openveinnet.datasets.folders import read_folder
from openveinnet.datasets.manifest import read_manifest
from openveinnet.support.errors import InputError

_ARCHIVE_SUFFIXES = {".7z", ".bz2", ".gz", ".rar", ".tar", ".tgz", ".xz", ".zip"}


def load_dataset(path: str | os.PathLike[str], *, prefer_crops: bool = False) -> Dataset:
    """List the captures of a folder or a CSV manifest, without opening them. Raises `InputError`.

    Of a download that holds both frames and crops, the frames are used unless `prefer_crops` is set.
    """
    location = Path(path)
    if location.is_dir():
        return read_folder(location.resolve(), prefer_crops)
    if location.is_file():
        if location.suffix.lower() in IMAGE_SUFFIXES:
            raise InputError(
                f"{location} is one image, not a dataset; give the folder that holds the captures, or a CSV "
                "manifest. To look at a capture, use `openveinnet explain A B`"
            )
        if location.suffix.lower() in _ARCHIVE_SUFFIXES:
            raise InputError(f"{location} is an archive; unpack it, and give the folder")
        return read_manifest(location.absolute())
    raise InputError(f"no such folder or manifest: {location}")
