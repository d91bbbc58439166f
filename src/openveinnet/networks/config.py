"""Settings of the network and of its loss. This module does not import PyTorch."""

import math
from dataclasses import dataclass

from openveinnet.errors import InputError

SCALINGS = ("unit", "minmax", "contrast")
GRAPH_FORMS = ("max_first", "max_last")
HEADS = ("average", "along", "judging")
LOSSES = ("cah", "softmax", "mse", "nll", "arcface", "magface", "adaface", "centre")
CAH_FORMS = ("code", "printed")
LARGEST_SIDE = 1024

_MOST = 4096  # of channels, units or taps; far above any use, and catches a slip of the keyboard


@dataclass(frozen=True)
class NetworkConfig:
    """The shape of an OpenVeinNet. The defaults are the paper's; docs/method.md explains each field."""

    height: int = 224
    width: int = 224
    scaling: str = "unit"
    input_channels: int = 3

    stem_channels: tuple[int, ...] = (16, 32, 64)
    stem_kernels: tuple[int, ...] = (9, 7, 3)
    snake: bool = True
    extend_scope: float = 1.0
    light_stem: bool = False

    stage_channels: tuple[int, ...] = (128, 256)
    units: tuple[int, ...] = (4, 6)
    neighbours: tuple[int, ...] = (18, 9)
    graph: bool = True
    graph_form: str = "max_first"
    dilation: int = 1
    epsilon: float = 0.0
    expansion: int = 4
    feed_forward_skip: bool = True
    stage_padding: int = 1

    head: str = "average"
    embedding_size: int = 256
    map_channels: int = 0

    def __post_init__(self) -> None:
        for name in ("stem_channels", "stem_kernels", "stage_channels", "units", "neighbours"):
            object.__setattr__(self, name, tuple(getattr(self, name)))  # TOML and JSON give lists
            values = getattr(self, name)
            _require(len(values) > 0 and min(values) > 0, f"{name} must be a list of positive numbers")
            _require(max(values) <= _MOST, f"{name} must be at most {_MOST}")
        for name in ("height", "width", "input_channels", "dilation", "expansion", "embedding_size"):
            most = LARGEST_SIDE if name in ("height", "width") else _MOST
            _require(0 < getattr(self, name) <= most, f"{name} must be positive and at most {most}")
        _require_choice("scaling", self.scaling, SCALINGS)
        _require_choice("graph_form", self.graph_form, GRAPH_FORMS)
        _require_choice("head", self.head, HEADS)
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
        _require(0 <= self.extend_scope < math.inf, "extend_scope must be zero or more")

    def _check_stages(self) -> None:
        _require(
            len(self.units) == len(self.neighbours) == len(self.stage_channels),
            "units, neighbours and stage_channels must be equally long",
        )
        _require(0 <= self.epsilon <= 1, "epsilon must lie between 0 and 1")
        _require(self.stage_padding in (0, 1), "stage_padding must be 0 or 1")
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
        _require(self.map_channels >= 0, "map_channels must be zero or more")
        _require(
            self.map_channels == 0 or len(self.stem_channels) >= 2,
            "a feature map needs at least two stem blocks",
        )


@dataclass(frozen=True)
class LossConfig:
    """The classification loss. docs/method.md says which loss reads which field."""

    name: str = "cah"
    beta: float = 0.3
    form: str = "code"
    scale: float = 64.0
    margin: float = 0.5
    adaptive_margin: float = 0.4

    def __post_init__(self) -> None:
        _require_choice("loss", self.name, LOSSES)
        _require_choice("form", self.form, CAH_FORMS)
        _require(0 <= self.beta < math.inf, "beta must be zero or more")
        _require(0 < self.scale < math.inf, "scale must be positive")
        for name in ("margin", "adaptive_margin"):
            _require(0 <= getattr(self, name) < math.pi / 2, f"{name} must lie between 0 and π/2")


def _require(holds: bool, message: str) -> None:
    if not holds:
        raise InputError(message)


def _require_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    _require(value in choices, f"{name} is {value!r}; choose from {', '.join(choices)}")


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
