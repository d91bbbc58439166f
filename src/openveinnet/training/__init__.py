"""Train a network and export it. Needs the `train` extra."""

from openveinnet.training.dataset_task import train
from openveinnet.training.recipe import Recipe, make_recipe
from openveinnet.training.state import Tally
from openveinnet.training.storage import Weights
from openveinnet.training.synthetic_task import train_synthetic

__all__ = ["Recipe", "Tally", "Weights", "make_recipe", "train", "train_synthetic"]
