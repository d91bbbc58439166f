"""Everything that decides what a training run learns, and the presets."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from openveinnet.config import override
from openveinnet.errors import InputError
from openveinnet.matchers.model import InputKind
from openveinnet.networks.config import NETWORKS, LossConfig, NetworkConfig
from openveinnet.networks.models.config import BASELINES, BaselineConfig


def _require(config: object, prefix: str, low: float, high: float, *names: str) -> None:
    for name in names:
        value = getattr(config, name)
        if not low <= value <= high:
            limits = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
            raise InputError(f"{prefix}{name} must be {limits}, not {value}")


@dataclass(frozen=True)
class OptimizerConfig:
    """The rate rises over `warmup_steps` and follows `schedule` to the end of the budget."""

    name: Literal["adamw", "muon", "sgd"] = "adamw"
    rate: float = 1e-3
    weight_decay: float = 0.05
    warmup_steps: int = 0
    schedule: Literal["constant", "linear", "cosine", "step"] = "constant"

    def __post_init__(self) -> None:
        _require(self, "optimizer.", 0, math.inf, "rate", "weight_decay", "warmup_steps")

    def rate_at(self, step: int, progress: float) -> float:
        """The learning rate of a step, with the share `progress` of the budget spent."""
        decay = {
            "constant": 1,
            "linear": 1 - progress,
            "cosine": (1 + math.cos(math.pi * progress)) / 2,
            "step": 1 if progress < 0.3 else 0.1,
        }
        return self.rate * min(1, (step + 1) / (self.warmup_steps + 1)) * decay[self.schedule]


@dataclass(frozen=True)
class DataConfig:
    """How captures become classes, and which of them validate."""

    source: Literal["datasets", "synthetic"] = "datasets"
    input: InputKind = "crop"
    validation: Literal["halves", "people", "none"] = "halves"
    """Accuracy on half of each finger's captures, or EER on people set aside."""
    validation_share: float = 0.1
    """Share of each dataset's people to set aside."""
    mirrors: bool = False
    """Each finger's three mirror images are new fingers."""
    splices: int = 0
    """New fingers per finger, each joined from the two ends of different ones."""

    def __post_init__(self) -> None:
        _require(self, "data.", 0.01, 0.9, "validation_share")
        _require(self, "data.", 0, 100, "splices")


@dataclass(frozen=True)
class SyntheticConfig:
    """The losses on synthetic fingers."""

    classes: int = 0
    """Train the embedding with `loss` on so many fixed fingers or, if zero, by contrast on ever new ones."""
    map_weight: float = 1.0

    def __post_init__(self) -> None:
        _require(self, "synthetic.", 0, 20_000, "classes", "map_weight")


@dataclass(frozen=True)
class AugmentConfig:
    """The largest change of each kind to one image. Zero switches a change off."""

    flip: float = 0.0
    """Probability of a flip about each axis, the finger staying the same class."""
    flip_along: float = 0.0
    """Probability of a left-right flip alone."""
    autocontrast: float = 0.0
    """Probability of stretching the grey values to [0, 1]."""
    rotation: float = 0.0
    """Degrees in the image's plane."""
    shift: float = 0.0
    """Of the whole image, as a share of each side."""
    slide: float = 0.0
    """Along the finger, as a share of its length."""
    roll: float = 0.0
    """About the finger's axis, as a share of its width."""
    zoom: float = 0.0
    """Change of scale, on each axis by itself."""
    warp: float = 0.0
    """Smooth local stretch, as a share of the finger's width."""
    lighting: float = 0.0
    """Uneven gain, and gamma, in natural-log units."""
    blur: float = 0.0
    """Standard deviation in pixels."""
    dirt: float = 0.0
    """Share of the light that specks take away."""
    noise: float = 0.0
    """Standard deviation, as a share of each pixel's brightness."""

    def __post_init__(self) -> None:
        _require(self, "augment.", 0, 1, "flip", "flip_along", "autocontrast", "lighting", "dirt", "noise")
        _require(self, "augment.", 0, 0.5, "shift", "slide", "roll", "zoom", "warp")
        _require(self, "augment.", 0, 180, "rotation")
        _require(self, "augment.", 0, 5, "blur")


@dataclass(frozen=True)
class Recipe:
    """A run ends at the first of its budgets `epochs`, `images` and `minutes`. Zero is no limit."""

    network: NetworkConfig | BaselineConfig
    loss: LossConfig = field(default_factory=LossConfig)
    optimizer: OptimizerConfig = OptimizerConfig()
    data: DataConfig = DataConfig()
    augment: AugmentConfig = AugmentConfig()
    synthetic: SyntheticConfig = SyntheticConfig()
    batch: int = 128
    epochs: int = 150
    images: int = 0
    minutes: float = 0.0
    seed: int = 0
    validations: int = 150
    """How many times to validate, evenly over the budget, but at most once an epoch and at the end."""
    keep: Literal["best", "last"] = "best"
    """Which weights to export: those that validated best, or the final ones."""
    checkpoint_seconds: float = 60.0

    def __post_init__(self) -> None:
        _require(self, "", 2, 65536, "batch")
        _require(self, "", 1, math.inf, "validations")
        _require(self, "", 0, math.inf, "epochs", "images", "minutes", "seed", "checkpoint_seconds")
        if not (self.epochs or self.images or self.minutes):
            raise InputError("training needs a budget: set epochs, images or minutes")


_PAPER = Recipe(NETWORKS["paper"], augment=AugmentConfig(flip=0.5, autocontrast=0.05, rotation=45))
_BASELINE = replace(
    _PAPER, loss=LossConfig("softmax"), optimizer=OptimizerConfig(rate=1e-4, weight_decay=0.01), epochs=50
)

PRESETS = {
    "paper": _PAPER,
    "compact": Recipe(
        replace(NETWORKS["compact"], map_channels=0),  # a loss on the embedding would leave a map untrained
        optimizer=OptimizerConfig(rate=3e-3, warmup_steps=30, schedule="linear"),
        data=DataConfig(validation="people", mirrors=True, splices=2),
        augment=AugmentConfig(
            rotation=3,
            slide=0.1,
            roll=0.12,
            zoom=0.08,
            warp=0.04,
            lighting=0.4,
            blur=0.9,
            dirt=0.15,
            noise=0.012,
        ),
        batch=64,
        epochs=20,
        validations=10,
        keep="last",
    ),
    "synthetic": Recipe(
        replace(NETWORKS["compact"], head="judging"),
        optimizer=OptimizerConfig("muon", rate=1.2e-2, weight_decay=0.03, warmup_steps=30, schedule="linear"),
        data=DataConfig(source="synthetic"),
        batch=64,
        epochs=0,
        images=256_000,
        validations=10,
        keep="last",
    ),
    "arcvein": replace(
        _PAPER,
        network=BASELINES["arcvein"],
        loss=LossConfig("centre", beta=0.01),
        optimizer=OptimizerConfig("sgd", rate=1e-2, weight_decay=5e-4, schedule="step"),
        batch=64,
        epochs=100,
    ),
    "lgfin": replace(_BASELINE, network=BASELINES["lgfin"], batch=8),
    "fv-vit": replace(_BASELINE, network=BASELINES["fv-vit"], batch=64),
    "veinattnet": replace(
        _BASELINE,
        network=BASELINES["veinattnet"],
        optimizer=OptimizerConfig(rate=1e-3, weight_decay=0),  # which makes AdamW Adam
        augment=AugmentConfig(flip_along=0.5, shift=30 / 224, rotation=45, zoom=0.1),
    ),
}


def make_recipe(preset: str, settings: Mapping[str, Any]) -> Recipe:
    """A preset with some settings changed. Raises `InputError` for a name or value that will not do.

    A budget among the settings takes the place of the preset's.
    """
    if preset not in PRESETS:
        raise InputError(f"unknown preset {preset!r}; choose from {', '.join(PRESETS)}")
    return override(PRESETS[preset], with_own_budget(settings))


def stored_recipe(table: Mapping[str, Any]) -> Recipe:
    """The recipe that a model or a checkpoint holds. A setting that is newer than it has its default."""
    network = BASELINES.get(table.get("network", {}).get("architecture"), NetworkConfig())
    return override(Recipe(network), table)


def continued_recipe(table: Mapping[str, Any], settings: Mapping[str, Any], on_datasets: bool) -> Recipe:
    """The recipe for going on from a model. One from synthetic fingers meets datasets as `compact` does."""
    recipe = stored_recipe(table)
    if on_datasets and recipe.data.source == "synthetic" and isinstance(recipe.network, NetworkConfig):
        recipe = replace(PRESETS["compact"], network=replace(recipe.network, head="along", map_channels=0))
    return override(recipe, with_own_budget(settings))


def with_own_budget(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`settings`, with the other budgets switched off if it names one."""
    unlimited = {"epochs": 0, "images": 0, "minutes": 0}
    return {**unlimited, **settings} if unlimited.keys() & settings.keys() else dict(settings)
