"""Matchers turn captures into templates and pairs of templates into scores."""

import os
from pathlib import Path

from openveinnet.matchers.alignment import Alignment, Segment
from openveinnet.matchers.base import Matcher
from openveinnet.matchers.identity import Identity
from openveinnet.matchers.learned import ModelMatcher
from openveinnet.matchers.model import Model
from openveinnet.matchers.scoring import model_matcher
from openveinnet.matchers.scoring.cosine import CosineMatcher
from openveinnet.matchers.shipped import SHIPPED, model_path
from openveinnet.matchers.thresholds import DEFAULT_FMR
from openveinnet.support.errors import InputError

__all__ = [
    "DEFAULT_FMR",
    "FLOORS",
    "HANDCRAFTED",
    "SHIPPED",
    "Alignment",
    "Identity",
    "Matcher",
    "Model",
    "ModelMatcher",
    "Segment",
    "load_matcher",
    "model_matcher",
    "model_path",
]

HANDCRAFTED = tuple(
    method + form
    for form in ("", "-plain", "-clahe", "-gabor", "-clahe-gabor")
    for method in ("mcp", "rlt", "wld")
)
FLOORS = ("brightness", "pixels")


def load_matcher(name_or_path: str | os.PathLike[str]) -> Matcher:
    """A shipped model, a handcrafted method or a model's path.

    `default` is the newest shipped model, and `v1` the first. `embedding` and `v1-embedding` are their
    cosines alone. A folder of your own with such a name is `./v1`.
    """
    name = os.fspath(name_or_path)
    if name_or_path in HANDCRAFTED + FLOORS:
        from openveinnet.matchers.handcrafted import handcrafted_matcher  # Numba is slow to import

        return handcrafted_matcher(name)
    if name_or_path in SHIPPED:
        scoring = CosineMatcher.scoring if name.endswith("embedding") else None
        return model_matcher(Model.open(model_path(name)), name, scoring)
    if not Path(name).exists():
        names = ", ".join(SHIPPED + HANDCRAFTED + FLOORS)
        raise InputError(f"there is no matcher or trained model called {name}; give a path or one of {names}")
    return model_matcher(Model.open(name), f"./{name}" if name in SHIPPED else name)
