"""Train a network and export it. Needs the `train` extra."""

from openveinnet.training.dataset_task import train
from openveinnet.training.loop import fit
from openveinnet.training.recipe import PRESETS, Recipe, make_recipe
from openveinnet.training.state import Tally
from openveinnet.training.storage import Weights
from openveinnet.training.synthetic_task import train_synthetic
from openveinnet.training.task import Task

__all__ = ["PRESETS", "Recipe", "Tally", "Task", "Weights", "fit", "make_recipe", "train", "train_synthetic"]
