"""The models that come with the package, a folder each, and the names that stand for them."""

import logging
from pathlib import Path

from openveinnet.matchers.model import MODEL_FILE

VERSIONS = ("v2", "v1")
"""Newest first. Each is a folder here, and stays for good."""

MOVING_NAMES = ("default", "embedding")
"""These stand for the newest model."""

_NAMES = {
    **dict.fromkeys(MOVING_NAMES, VERSIONS),
    **{version + suffix: (version,) for version in VERSIONS for suffix in ("", "-embedding")},
}
SHIPPED = tuple(_NAMES)
FOLDER = Path(__file__).parent

log = logging.getLogger(__name__)


def shipped_models(name: str | Path) -> list[Path]:
    """The file of every shipped model that `name` has ever meant, newest first. Other names have none."""
    name = str(name)
    if name not in _NAMES:
        return []
    # A version's name is younger than users' runs, which keep theirs.
    if name not in MOVING_NAMES and Path(name, MODEL_FILE).is_file():
        log.warning("%s is taken to be the model in ./%s, not the shipped one of that name", name, name)
        return []
    return [FOLDER / version / MODEL_FILE for version in _NAMES[name]]
