"""Store a whole `Evaluation`, curves included, so that a later report can set it beside others."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from openveinnet.evaluation.result import Evaluation
from openveinnet.support.errors import InputError

RECORD_FILE = "evaluation.json"
RECORD_VERSION = 1
MAX_MEGABYTES = 64


def encode_evaluation(evaluation: Evaluation) -> bytes:
    return json.dumps({"version": RECORD_VERSION, **asdict(evaluation)}, default=str).encode()


def load_evaluation(folder: str | os.PathLike[str]) -> Evaluation:
    """The evaluation that a folder of results holds. Raises `InputError`."""
    path = Path(folder, RECORD_FILE)
    if not path.is_file():
        raise InputError(f"{folder} holds no {RECORD_FILE}; give a folder that `evaluate --out` wrote")
    if path.stat().st_size > MAX_MEGABYTES * 2**20:
        raise InputError(f"{path} is too large for an evaluation (the limit is {MAX_MEGABYTES} MB)")
    try:
        record = json.loads(path.read_bytes())
        if record["version"] != RECORD_VERSION:
            raise InputError(
                f"{path} has format {record['version']!r}, not {RECORD_VERSION}; upgrade openveinnet"
            )
        evaluation = TypeAdapter(Evaluation).validate_python(_migrated(record))
        if evaluation.headline not in evaluation.protocols:
            raise KeyError(evaluation.headline)
        return evaluation
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not what `openveinnet evaluate` wrote there") from error


def _migrated(record: dict[str, Any]) -> dict[str, Any]:
    """Fill in what earlier releases did not store, where the field's default would be wrong."""
    return {"fingers_as_people": record["layout"] == "folders"} | record
