"""Newer thresholds, and a newer scoring, for the shipped models.

Galleries and studies know a model by the bytes of its file, so that file never changes. What was measured
since is in `shipped/revisions.json`, which `tools/thresholds.py` writes, and applies to every copy of it.
"""

import hashlib
import json
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from openveinnet.matchers.identity import Identity

FILE = Path(__file__).with_name("shipped") / "revisions.json"


def revised_description(text: str) -> Any:
    """The fields of a model's description. A scoring that is replaced keeps its table, under its version."""
    fields, digest = json.loads(text), hashlib.sha256(text.encode()).hexdigest()
    for revision in _revisions():
        if revision["description"] == digest:
            own = {
                f"{fields['scoring']} {fields['scoring_version']}": fields["thresholds"][fields["scoring"]]
            }
            replaced = own if revision["fields"]["scoring_version"] != fields["scoring_version"] else {}
            fields |= revision["fields"] | {"thresholds": revision["fields"]["thresholds"] | replaced}
    return fields


def with_newest_scoring(identity: Identity) -> Identity:
    """The same model and the same templates, under the newest scoring that has thresholds for them."""
    for revision in _revisions():
        if (revision["file"], revision["fields"]["scoring"]) == (identity.weights, identity.scoring):
            newest = max(identity.scoring_version, revision["fields"]["scoring_version"])
            return replace(identity, scoring_version=newest)
    return identity


@cache
def _revisions() -> list[dict[str, Any]]:
    return list(json.loads(FILE.read_bytes()).values())
