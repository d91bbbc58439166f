"""The ways of scoring a model, side by side. A new one, or a new version, is a file and a line here."""

from openveinnet.matchers.identity import Scoring
from openveinnet.matchers.learned import ModelMatcher
from openveinnet.matchers.model import Model
from openveinnet.matchers.scoring import aligned_v1, aligned_v2, aligned_v3, cosine
from openveinnet.support.errors import InputError

SCORINGS: dict[Scoring, type[ModelMatcher]] = {
    ("aligned", 1): aligned_v1.AlignedMatcher,
    ("aligned", 2): aligned_v2.AlignedMatcher,
    ("aligned", 3): aligned_v3.AlignedMatcher,
    ("cosine", 1): cosine.CosineMatcher,
}


def model_matcher(model: Model, name: str, scoring: Scoring | None = None) -> ModelMatcher:
    """The matcher for a model and a scoring, which by default is the one that the model names."""
    scoring = scoring or (model.info.scoring, model.info.scoring_version)
    if scoring not in SCORINGS:
        raise InputError(f"{name} needs {scoring[0]} scoring, version {scoring[1]}; upgrade openveinnet")
    return SCORINGS[scoring](model, name)
