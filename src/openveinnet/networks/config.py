"""Settings of the networks and of their loss. This module does not import PyTorch."""

import math
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from openveinnet.support.config import Settings
from openveinnet.support.errors import InputError
from openveinnet.support.importing import is_import_path

LOSSES = ("cah", "softmax", "mse", "nll", "arcface", "magface", "adaface", "centre")


class Architecture(NamedTuple):
    """A network in `models`, as `file:Class`, with the side of its usual input and of its smallest."""

    place: str
    side: int
    smallest_side: int


ARCHITECTURES = {
    "arcvein": Architecture("arcvein:ArcVein", 224, 16),
    "lgfin": Architecture("lgfin:Lgfin", 147, 16),
    "fv-vit": Architecture("fv_vit:FvVit", 224, 32),
    "veinattnet": Architecture("veinattnet:VeinAttNet", 224, 85),
}
"""A line here makes a network a preset of `train`, `bench` and studies."""

Scaling = Literal["unit", "minmax", "contrast", "centred"]

_Side = Annotated[int, Field(ge=1, le=1024)]
_Count = Annotated[int, Field(ge=1, le=4096)]  # far above any use, and catches a slip of the keyboard
_Counts = Annotated[tuple[_Count, ...], Field(min_length=1)]
_Angle = Annotated[float, Field(ge=0, lt=math.pi / 2)]


@dataclass(frozen=True)
class NetworkConfig(Settings):
    """The shape of an OpenVeinNet. The defaults are the paper's; docs/method.md explains each field."""

    height: _Side = 224
    width: _Side = 224
    scaling: Scaling = "unit"
    input_channels: _Count = 3

    stem_channels: _Counts = (16, 32, 64)
    stem_kernels: _Counts = (9, 7, 3)
    snake: bool = True
    extend_scope: Annotated[float, Field(ge=0)] = 1.0
    light_stem: bool = False

    stage_channels: _Counts = (128, 256)
    units: _Counts = (4, 6)
    neighbours: _Counts = (18, 9)
    graph: bool = True
    graph_form: Literal["max_first", "max_last"] = "max_first"
    dilation: _Count = 1
    epsilon: Annotated[float, Field(ge=0, le=1)] = 0.0
    expansion: _Count = 4
    feed_forward_skip: bool = True
    stage_padding: Annotated[int, Field(ge=0, le=1)] = 1

    head: Literal["average", "along", "judging"] = "average"
    embedding_size: _Count = 256
    map_channels: Annotated[int, Field(ge=0, le=4096)] = 0
    spectrum: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_stem()
        self._check_stages()
        self._check_heads()

    def stem_grids(self) -> list[tuple[int, int]]:
        """Rows and columns after each stem block."""
        strides = [2 ** (block + 1) for block in range(len(self.stem_channels))]
        return [(math.ceil(self.height / stride), math.ceil(self.width / stride)) for stride in strides]

    def stage_grids(self) -> list[tuple[int, int]]:
        """Rows and columns that each graph stage works on, then those that the last one gives."""
        grids = self.stem_grids()[-1:]
        for _ in self.stage_channels:
            rows, columns = ((size + 2 * self.stage_padding - 3) // 2 + 1 for size in grids[-1])
            grids.append((rows, columns))
        return grids

    def _check_stem(self) -> None:
        _require(
            len(self.stem_kernels) == len(self.stem_channels),
            "stem_kernels and stem_channels must be equally long",
        )
        _require(
            all(kernel >= 3 and kernel % 2 == 1 for kernel in self.stem_kernels),
            "stem_kernels must be odd and at least 3",
        )
        _require(
            all(channels % 8 == 0 for channels in self.stem_channels + self.stage_channels),
            "stem_channels and stage_channels must be multiples of 8",
        )

    def _check_stages(self) -> None:
        _require(
            len(self.units) == len(self.neighbours) == len(self.stage_channels),
            "units, neighbours and stage_channels must be equally long",
        )
        grids = self.stage_grids()
        _require(min(grids[-1]) > 0, f"a {self.height}×{self.width} input is too small for this network")
        for stage, ((rows, columns), neighbours) in enumerate(zip(grids, self.neighbours, strict=False), 1):
            _require(
                not self.graph or rows * columns >= neighbours * self.dilation,
                f"graph stage {stage} has {rows * columns} nodes, fewer than {neighbours} neighbours × "
                f"dilation {self.dilation}: use a larger input or fewer neighbours",
            )

    def _check_heads(self) -> None:
        _require(
            self.head != "average" or self.embedding_size == self.stage_channels[-1],
            'with head "average", embedding_size must equal the last of stage_channels',
        )
        _require(
            self.map_channels == 0 or len(self.stem_channels) >= 2,
            "a feature map needs at least two stem blocks",
        )


@dataclass(frozen=True)
class ArchitectureConfig(Settings):
    """Any other network: one of `ARCHITECTURES`, or a user's own by its import path."""

    architecture: str
    height: _Side = 224
    width: _Side = 224
    options: dict[str, Any] = field(default_factory=dict, hash=False)
    """Arguments of a user's own network."""
    scaling: Scaling = "unit"
    enlarged_side: Annotated[int, Field(ge=0, le=1024)] = 0
    """If not zero, the scaled image is resized to a square of this side, for a network that needs one."""

    def inner_size(self) -> tuple[int, int]:
        """The height and width of what the network's own layers see."""
        return self.enlarged_side or self.height, self.enlarged_side or self.width

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_name("network.architecture", self.architecture, tuple(ARCHITECTURES), self.options)
        least = ARCHITECTURES[self.architecture].smallest_side if self.architecture in ARCHITECTURES else 1
        _require(
            min(self.inner_size()) >= least,
            f"{self.architecture} needs a height and width from {least} up, not {self.height}×{self.width}",
        )


@dataclass(frozen=True)
class LossConfig(Settings):
    """One of `LOSSES`, or a user's own by its import path. docs/method.md says which reads which field."""

    name: str = "cah"
    beta: Annotated[float, Field(ge=0)] = 0.3
    form: Literal["code", "printed"] = "code"
    scale: Annotated[float, Field(gt=0)] = 64.0
    margin: _Angle = 0.5
    adaptive_margin: _Angle = 0.4
    options: dict[str, Any] = field(default_factory=dict, hash=False)
    """Arguments of a user's own loss."""

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_name("loss.name", self.name, LOSSES, self.options)
        _require(
            self.name in LOSSES or replace(self, name="cah", options={}) == LossConfig(),
            "a loss of your own takes its settings from loss.options, as in loss.options.beta=0.1",
        )


def _check_name(key: str, name: str, choices: tuple[str, ...], options: dict[str, Any]) -> None:
    _require(
        name in choices or is_import_path(name),
        f"{key} is {name!r}; choose from {', '.join(choices)}, or give an import path such as mine.py:Mine",
    )
    _require(name not in choices or not options, f"{name} takes no options; they are for code of your own")


def _require(holds: bool, message: str) -> None:
    if not holds:
        raise InputError(message)


NETWORKS = {
    "paper": NetworkConfig(),
    "compact": NetworkConfig(
        height=64,
        width=160,
        scaling="contrast",
        input_channels=1,
        light_stem=True,
        units=(2, 2),
        neighbours=(9, 9),
        head="along",
        map_channels=6,
    ),
}
BASELINES = {name: ArchitectureConfig(name, each.side, each.side) for name, each in ARCHITECTURES.items()}
BASELINES["veinattnet"] = replace(BASELINES["veinattnet"], scaling="centred")
