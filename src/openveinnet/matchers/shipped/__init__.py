"""The models that come with the package, a folder each, and the names that stand for them."""

import os
from pathlib import Path

from openveinnet.matchers.model import MODEL_FILE

VERSIONS = ("v2", "v1")
"""Newest first. Each is a folder here, and stays for good."""

MOVING_NAMES = ("default", "embedding")
"""These stand for the newest model."""

_NAMES = {
    **dict.fromkeys(MOVING_NAMES, VERSIONS[0]),
    **{version + suffix: version for version in VERSIONS for suffix in ("", "-embedding")},
}
SHIPPED = tuple(_NAMES)
FOLDER = Path(__file__).parent


def model_path(name: str | os.PathLike[str]) -> Path:
    """The file of the shipped model of that name. Anything else is a path, such as `./v1` or any `Path`."""
    return FOLDER / _NAMES[name] / MODEL_FILE if isinstance(name, str) and name in _NAMES else Path(name)
