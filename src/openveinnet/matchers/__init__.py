"""Matchers turn captures into templates and pairs of templates into scores."""

from pathlib import Path

from openveinnet.errors import InputError
from openveinnet.matchers.aligned import AlignedMatcher
from openveinnet.matchers.base import DEFAULT_FMR, Matcher
from openveinnet.matchers.cosine import CosineMatcher
from openveinnet.matchers.learned import ModelMatcher
from openveinnet.matchers.model import Model

__all__ = [
    "DEFAULT_FMR",
    "HANDCRAFTED",
    "SHIPPED",
    "SHIPPED_MODEL",
    "Matcher",
    "ModelMatcher",
    "load_matcher",
    "model_matcher",
]

SHIPPED_MODEL = Path(__file__).with_name("shipped") / "model.onnx"
SHIPPED = ("default", "embedding")
HANDCRAFTED = ("mcp", "rlt", "wld", "mcp-plain", "rlt-plain", "wld-plain")

_SCORINGS = {kind.scoring: kind for kind in (AlignedMatcher, CosineMatcher)}


def load_matcher(name_or_path: str | Path) -> Matcher:
    """`default`, `embedding` (the shipped model's cosine alone), a handcrafted method or a model's path."""
    name = str(name_or_path)
    if name_or_path in HANDCRAFTED:
        from openveinnet.matchers.handcrafted import handcrafted_matcher  # Numba is slow to import

        return handcrafted_matcher(name)
    if name_or_path in SHIPPED:
        scoring = CosineMatcher.scoring if name == "embedding" else None
        return model_matcher(Model.open(SHIPPED_MODEL), name, scoring)
    if not Path(name).exists():
        names = ", ".join(SHIPPED + HANDCRAFTED)
        raise InputError(f"there is no matcher or trained model called {name}; give a path or one of {names}")
    return model_matcher(Model.open(Path(name)), name)


def model_matcher(model: Model, name: str, scoring: tuple[str, int] | None = None) -> ModelMatcher:
    """A model with a scoring, by default its own. `model.data` and `scoring` are all that it is."""
    scoring = scoring or (model.info.scoring, model.info.scoring_version)
    if scoring not in _SCORINGS:
        raise InputError(f"{name} needs {scoring[0]} scoring, version {scoring[1]}; upgrade openveinnet")
    return _SCORINGS[scoring](model, name)
