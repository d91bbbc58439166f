"""Settings of the baseline networks. This module does not import PyTorch."""

from dataclasses import dataclass
from typing import Literal

from openveinnet.errors import InputError
from openveinnet.networks.config import LARGEST_SIDE

_SMALLEST_SIDES = {"arcvein": 16, "lgfin": 16, "fv-vit": 32, "veinattnet": 85}


@dataclass(frozen=True)
class BaselineConfig:
    """A baseline's layers are fixed; only the size of its input can change."""

    architecture: Literal["arcvein", "lgfin", "fv-vit", "veinattnet"]
    height: int = 224
    width: int = 224

    def __post_init__(self) -> None:
        least = _SMALLEST_SIDES[self.architecture]
        if not all(least <= side <= LARGEST_SIDE for side in (self.height, self.width)):
            raise InputError(
                f"{self.architecture} needs a height and width from {least} to {LARGEST_SIDE}, "
                f"not {self.height}×{self.width}"
            )


BASELINES = {
    "arcvein": BaselineConfig("arcvein"),
    "lgfin": BaselineConfig("lgfin", 147, 147),
    "fv-vit": BaselineConfig("fv-vit"),
    "veinattnet": BaselineConfig("veinattnet"),
}
