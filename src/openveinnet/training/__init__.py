"""Train a network and export it. Needs the `train` extra."""

from openveinnet.training.dataset_task import train
from openveinnet.training.matchers import trained_matcher
from openveinnet.training.recipe import Recipe, make_recipe
from openveinnet.training.state import Progress
from openveinnet.training.storage import Weights
from openveinnet.training.synthetic_task import train_synthetic
from openveinnet.training.tuning.run import fine_tune

__all__ = [
    "Progress",
    "Recipe",
    "Weights",
    "fine_tune",
    "make_recipe",
    "train",
    "train_synthetic",
    "trained_matcher",
]
