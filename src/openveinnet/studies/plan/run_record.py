"""The record that a finished run leaves in its folder."""

import json
from pathlib import Path
from typing import Any

from openveinnet.support.errors import InputError

RECORD_FILE = "run.json"
RECORD_VERSION = 1


def read_record(folder: Path) -> dict[str, Any] | None:
    """The record of a finished run. One that is missing or damaged leaves the run to be done."""
    path = folder / RECORD_FILE
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        version = record["version"]
    except (OSError, ValueError, KeyError, TypeError):
        return None
    if version != RECORD_VERSION:
        raise InputError(f"{path} has format {version!r}, not {RECORD_VERSION}; upgrade openveinnet")
    return record
