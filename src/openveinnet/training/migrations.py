"""Checkpoints and recipes of earlier releases. No other module of training knows that they differ.

A checkpoint of format 2 says with which edition of the presets, and which scoring, its run began.
"""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Any, get_args

from openveinnet.capture import Kind, Pose
from openveinnet.datasets import Dataset, known_people
from openveinnet.support.config import merge
from openveinnet.support.errors import CaptureRefusedError, InputError
from openveinnet.training.captures import load_captures
from openveinnet.training.fingerprints import Fingerprint, crops_digest
from openveinnet.training.recipe import Recipe, changed, stored_recipe
from openveinnet.training.storage import WEIGHTS_FILE, Weights, checkpoint_header

PRESETS_EDITION = 2

_REVISED = {
    ("data", "crop_version"): (1, 2),
    ("network", "scaling"): ("unit", "centred"),
    ("optimizer", "hold_epochs"): (0, 30),
    ("synthetic", "scoring_version"): (2, 3),
}
"""Settings that some presets had otherwise in the first edition: their value then, and today."""

log = logging.getLogger(__name__)


def upgraded(header: Mapping[str, Any]) -> dict[str, Any]:
    """A checkpoint's header in today's format."""
    first = {"code": [], "presets": 1, "scoring_version": 2}  # no newer scoring was known then
    return {**first, **header, "recipe": asdict(stored_recipe(header["recipe"]))}


def first_settings(recipe: Recipe) -> dict[str, Any]:
    """The changes that turn a preset of today into what it was in the first edition."""
    table = asdict(recipe)
    return merge(
        *({part: {key: old}} for (part, key), (old, new) in _REVISED.items() if table[part][key] == new)
    )


def as_begun(recipe: Recipe, out: Path) -> Recipe:
    """The recipe that the command of the run in `out` gave when that run began."""
    header = checkpoint_header(out)
    if not header or upgraded(header)["presets"] == PRESETS_EDITION:
        return recipe
    begun = upgraded(header)["recipe"]
    for part, settings in first_settings(recipe).items():
        for key, old in settings.items():
            if begun[part][key] == old:
                log.warning("the run in %s keeps %s.%s = %s, with which it began", out, part, key, old)
                recipe = changed(recipe, {part: {key: old}})
    return recipe


def lacks_files(header: Mapping[str, Any]) -> bool:
    """Whether it is a checkpoint of the first release, which knew its data by the crops alone."""
    return bool(header) and not Fingerprint.parse(header["data"]).files


def first_fingerprint(out: Path, own: str, datasets: Sequence[Dataset], recipe: Recipe) -> str | None:
    """The fingerprint of a first release's checkpoint, if only OpenCV's resampling can have changed it."""
    if not lacks_files(header := checkpoint_header(out)):
        return None
    stored, today = Fingerprint.parse(header["data"]), Fingerprint.parse(own)
    if stored.classes != today.classes or stored.crops == today.crops:
        return None
    with suppress(InputError):  # a run that was killed has written no weights
        people = Weights.load(out / WEIGHTS_FILE).info.trained_on
        if any(set(known_people(each, people)) != set(each.people) for each in datasets):
            return None
    for kind, pose in product(get_args(Kind), get_args(Pose)):
        with suppress(InputError, CaptureRefusedError):
            if crops_digest(load_captures(datasets, recipe, kind, pose)) == stored.crops:
                return None
    log.warning(
        "the earlier run had these classes but other pixels, as after an upgrade of OpenCV; its captures "
        "are taken to be the same, so stop now if they are not"
    )
    return str(header["data"])
