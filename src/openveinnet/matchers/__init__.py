"""Matchers turn captures into templates and pairs of templates into scores."""

from pathlib import Path

from openveinnet.errors import InputError
from openveinnet.matchers.base import DEFAULT_FMR, Matcher
from openveinnet.matchers.cosine import CosineMatcher
from openveinnet.matchers.model import Model

__all__ = ["DEFAULT_FMR", "Matcher", "load_matcher"]


def load_matcher(name_or_path: str | Path) -> Matcher:
    """The matcher of a trained model: the folder that `train` wrote, or its `model.onnx`."""
    path = Path(name_or_path)
    if not path.exists():
        raise InputError(f"there is no matcher or trained model called {name_or_path}")
    model = Model(path)
    scoring = (model.info.scoring, model.info.scoring_version)
    if scoring != CosineMatcher.scoring:
        raise InputError(f"{path} needs {scoring[0]} scoring, version {scoring[1]}; upgrade openveinnet")
    return CosineMatcher(model, str(name_or_path))
