"""How long a recipe will take here, from a few timed steps."""

import math
from functools import cache

import torch

from openveinnet.evaluation.cost import median_seconds
from openveinnet.networks.acceleration import accelerate
from openveinnet.networks.building import build_network
from openveinnet.networks.config import ArchitectureConfig, NetworkConfig
from openveinnet.training.loop import choose_device
from openveinnet.training.recipe import Recipe

_CPU_PIXELS = 200_000  # in a timed batch: a CPU gains little from more
_FORWARD_SHARE = 1 / 3  # of a step


def training_seconds(recipe: Recipe, captures: int, device: str) -> float:
    """Steps and validation on so many captures."""
    data = recipe.data
    aside = {"halves": 0.5, "people": data.validation_share, "none": 0}[data.validation] * captures
    epoch = (captures - aside) * ((4 if data.mirrors else 1) + data.splices)
    images = min(filter(None, (recipe.images, recipe.epochs * epoch)), default=math.inf)
    if images == math.inf:
        return 60 * recipe.minutes
    validated = aside * min(recipe.validations, math.ceil(images / epoch))
    seconds = (images + _FORWARD_SHARE * validated) * _pace(recipe.network, recipe.batch, device)
    return min(seconds, 60 * recipe.minutes or math.inf)


def inference_seconds(recipe: Recipe) -> float:
    """One image through the exported model, which runs on the CPU."""
    return _FORWARD_SHARE * _pace(recipe.network, recipe.batch, "cpu")


@cache
def _pace(config: NetworkConfig | ArchitectureConfig, batch: int, device: str) -> float:
    """Seconds of a step for each of its images."""
    place, network = choose_device(device), build_network(config)
    if place.type == "cpu":
        batch = min(batch, max(_CPU_PIXELS // (config.height * config.width), 2))
    acceleration = accelerate(network, place)
    images = torch.rand(batch, 1, config.height, config.width, device=place)

    def step() -> float:
        with acceleration.autocast():
            loss = network(images).embedding.square().mean()
        loss.backward()
        return float(loss.detach())  # waits for the device

    return median_seconds(step, 0) / batch
