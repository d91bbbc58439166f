"""Matchers turn captures into templates and pairs of templates into scores."""

from collections.abc import Iterator
from pathlib import Path

from openveinnet.matchers.alignment import Alignment, Segment
from openveinnet.matchers.base import Matcher
from openveinnet.matchers.identity import Identity
from openveinnet.matchers.learned import ModelMatcher
from openveinnet.matchers.model import Model
from openveinnet.matchers.scoring import model_matcher
from openveinnet.matchers.scoring.cosine import CosineMatcher
from openveinnet.matchers.shipped import SHIPPED, shipped_models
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
    "shipped_matchers",
    "shipped_models",
]

HANDCRAFTED = tuple(
    method + form
    for form in ("", "-plain", "-clahe", "-gabor", "-clahe-gabor")
    for method in ("mcp", "rlt", "wld")
)
FLOORS = ("brightness", "pixels")


def load_matcher(name_or_path: str | Path) -> Matcher:
    """A shipped model, a handcrafted method or a model's path.

    `default` is the newest shipped model, and `v1` the first. `embedding` and `v1-embedding` are their
    cosines alone.
    """
    name = str(name_or_path)
    if name_or_path in HANDCRAFTED + FLOORS:
        from openveinnet.matchers.handcrafted import handcrafted_matcher  # Numba is slow to import

        return handcrafted_matcher(name)
    if name_or_path in SHIPPED and (newest := next(shipped_matchers(name), None)):
        return newest
    if not Path(name).exists():
        names = ", ".join(SHIPPED + HANDCRAFTED + FLOORS)
        raise InputError(f"there is no matcher or trained model called {name}; give a path or one of {names}")
    return model_matcher(Model.open(Path(name)), name)


def shipped_matchers(name: str) -> Iterator[ModelMatcher]:
    """The matchers of `shipped_models(name)`, newest first, each loaded when it is reached."""
    scoring = CosineMatcher.scoring if name.endswith("embedding") else None
    return (model_matcher(Model.open(path), name, scoring) for path in shipped_models(name))
