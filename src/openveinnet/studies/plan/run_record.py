"""The record that a finished run leaves in its folder."""

import json
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from openveinnet.matchers.shipped import VERSIONS, model_path
from openveinnet.studies.definition.methods import Method
from openveinnet.studies.plan.runs import RUNS_FOLDER, slug
from openveinnet.studies.plan.splits import file_digest
from openveinnet.support.errors import InputError

RECORD_FILE = "run.json"
RECORD_VERSION = 1

log = logging.getLogger(__name__)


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


def with_recorded_model(method: Method, out: Path) -> Method:
    """`default` moves on to newer models, and a study keeps the one whose digest its records hold."""
    if method.kind != "matcher" or method.source not in ("default", "embedding"):
        return replace(method, members=tuple(with_recorded_model(each, out) for each in method.members))
    records = filter(None, map(read_record, (out / RUNS_FOLDER).glob(f"{slug(method.label)}_*")))
    used = {record.get("source_sha256") for record in records if record.get("method") == method.label}
    version = next((each for each in VERSIONS if file_digest(model_path(each)) in used), VERSIONS[0])
    if version == VERSIONS[0]:
        return method
    log.warning(
        "%s keeps the model %s, with which this study began; for the newest, add --method newest=%s",
        *(method.label, version, method.source),
    )
    return replace(method, model=version if method.source == "default" else f"{version}-embedding")
