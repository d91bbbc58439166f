"""Everything that decides what a training run learns, and the presets."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from openveinnet.capture import DEFAULT_CROP, cropper
from openveinnet.matchers.model import InputKind
from openveinnet.networks.config import BASELINES, NETWORKS, ArchitectureConfig, LossConfig, NetworkConfig
from openveinnet.support.config import Settings, merge, override
from openveinnet.support.errors import InputError
from openveinnet.support.importing import is_import_path

_Amount = Annotated[float, Field(ge=0)]
_Count = Annotated[int, Field(ge=0)]
_Share = Annotated[float, Field(ge=0, le=1)]
_Move = Annotated[float, Field(ge=0, le=0.5)]


@dataclass(frozen=True)
class OptimizerConfig(Settings):
    """The rate rises over `warmup_steps` and follows `schedule` to the end of the budget."""

    name: Literal["adamw", "muon", "sgd"] = "adamw"
    rate: _Amount = 1e-3
    weight_decay: _Amount = 0.05
    warmup_steps: _Count = 0
    schedule: Literal["constant", "linear", "cosine", "step"] = "constant"
    hold_epochs: _Count = 0
    """The `step` schedule waits at least this long, so that a short budget is not spent at the low rate."""

    def rate_at(self, step: int, progress: float, epochs: float = math.inf) -> float:
        """The learning rate of a step, with the share `progress` of the budget spent in so many `epochs`."""
        decay = {
            "constant": 1,
            "linear": 1 - progress,
            "cosine": (1 + math.cos(math.pi * progress)) / 2,
            "step": 1 if progress < 0.3 or epochs < self.hold_epochs else 0.1,
        }
        return self.rate * min(1, (step + 1) / (self.warmup_steps + 1)) * decay[self.schedule]


@dataclass(frozen=True)
class DataConfig(Settings):
    """How captures become classes, and which of them validate."""

    source: Literal["datasets", "synthetic"] = "datasets"
    input: InputKind = "crop"
    crop_version: int = DEFAULT_CROP
    """The crop that the datasets go through, and that the exported model asks for."""
    validation: Literal["halves", "people", "none"] = "halves"
    """Accuracy on half of each finger's captures, or EER on people set aside."""
    validation_share: Annotated[float, Field(ge=0.01, le=0.9)] = 0.1
    """Share of each dataset's people to set aside."""
    mirrors: bool = False
    """Each finger's three mirror images are new fingers."""
    splices: Annotated[int, Field(ge=0, le=100)] = 0
    """New fingers per finger, each joined from the two ends of different ones."""
    captures_per_finger: Annotated[int, Field(ge=0, le=65536)] = 0
    """K, for batches of P fingers × K captures. Zero is 4 for a loss on pairs, and else a shuffle."""

    def __post_init__(self) -> None:
        super().__post_init__()
        cropper(self.crop_version)


@dataclass(frozen=True)
class SyntheticConfig(Settings):
    """The losses on synthetic fingers."""

    classes: Annotated[int, Field(ge=0, le=20_000)] = 0
    """Train the embedding with `loss` on so many fixed fingers or, if zero, by contrast on ever new ones."""
    map_weight: Annotated[float, Field(ge=0, le=20_000)] = 1.0
    faults: _Share = 0.0
    """The chance of each of a capture's faults: a dirty window, a cheap camera and loose framing."""
    mirrors: bool = False
    """Each batch serves again in its three mirror images, which saves most of the rendering."""
    scoring_version: Literal[1, 2, 3] = 1
    """Of the aligned scoring that the exported model asks for."""


@dataclass(frozen=True)
class AugmentConfig(Settings):
    """The largest change of each kind to one image. Zero switches a change off."""

    flip: _Share = 0.0
    """Probability of a flip about each axis, the finger staying the same class."""
    flip_along: _Share = 0.0
    """Probability of a left-right flip alone."""
    autocontrast: _Share = 0.0
    """Probability of stretching the grey values to [0, 1]."""
    rotation: Annotated[float, Field(ge=0, le=180)] = 0.0
    """Degrees in the image's plane."""
    shift: _Move = 0.0
    """Of the whole image, as a share of each side."""
    slide: _Move = 0.0
    """Along the finger, as a share of its length."""
    roll: _Move = 0.0
    """About the finger's axis, as a share of its width."""
    zoom: _Move = 0.0
    """Change of scale, on each axis by itself."""
    warp: _Move = 0.0
    """Smooth local stretch, as a share of the finger's width."""
    lighting: _Share = 0.0
    """Uneven gain, and gamma, in natural-log units."""
    blur: Annotated[float, Field(ge=0, le=5)] = 0.0
    """Standard deviation in pixels."""
    dirt: _Share = 0.0
    """Share of the light that specks take away."""
    noise: _Share = 0.0
    """Standard deviation, as a share of each pixel's brightness."""


@dataclass(frozen=True)
class Recipe(Settings):
    """A run ends at the first of its budgets `epochs`, `images` and `minutes`. Zero is no limit.

    The default of a new setting must do what was done without it, as stored recipes are read with it.
    """

    network: NetworkConfig | ArchitectureConfig
    loss: LossConfig = field(default_factory=LossConfig)
    optimizer: OptimizerConfig = OptimizerConfig()
    data: DataConfig = DataConfig()
    augment: AugmentConfig = AugmentConfig()
    synthetic: SyntheticConfig = SyntheticConfig()
    batch: Annotated[int, Field(ge=2, le=65536)] = 128
    epochs: _Count = 150
    images: _Count = 0
    minutes: _Amount = 0.0
    seed: _Count = 0
    validations: Annotated[int, Field(ge=1)] = 150
    """How many times to validate, evenly over the budget, but at most once an epoch and at the end."""
    keep: Literal["best", "last"] = "best"
    """Which weights to export: those that validated best, or the final ones."""
    checkpoint_seconds: _Amount = 60.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.epochs or self.images or self.minutes):
            raise InputError("training needs a budget: set epochs, images or minutes")
        if 2 * self.data.captures_per_finger > self.batch:
            raise InputError("a batch must hold two fingers: raise batch, or lower data.captures_per_finger")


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
    **{name: replace(_BASELINE, network=network) for name, network in BASELINES.items()},
}
# The second stage of the shipped model, which goes on from `synthetic`.
PRESETS["synthetic-dirty"] = replace(
    PRESETS["synthetic"],
    optimizer=replace(PRESETS["synthetic"].optimizer, rate=7e-3, warmup_steps=60),
    synthetic=SyntheticConfig(faults=0.35, mirrors=True, scoring_version=3),
    seed=2,
)
# Baselines that were published with recipes of their own.
PRESETS |= {
    "arcvein": replace(
        _PAPER,
        network=BASELINES["arcvein"],
        loss=LossConfig("centre", beta=0.01),
        optimizer=OptimizerConfig("sgd", rate=1e-2, weight_decay=5e-4, schedule="step", hold_epochs=30),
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

TUNING = replace(
    PRESETS["compact"],
    optimizer=OptimizerConfig(rate=1e-3, weight_decay=0, warmup_steps=15, schedule="linear"),
    data=DataConfig(validation="people", validation_share=0.34, mirrors=True),
    augment=replace(PRESETS["compact"].augment, slide=0.05, roll=0.06),
    batch=32,
    epochs=10,
    validations=1,
)
"""For fine-tuning, with the network of the model that it starts from."""


def make_recipe(preset: str, settings: Mapping[str, Any]) -> Recipe:
    """A preset with some settings changed. Raises `InputError` for a name or value that will not do.

    A budget among the settings takes the place of the preset's.
    """
    if preset not in PRESETS:
        raise InputError(f"unknown preset {preset!r}; choose from {', '.join(PRESETS)}")
    return changed(PRESETS[preset], with_own_budget(settings))


def changed(recipe: Recipe, settings: Mapping[str, Any]) -> Recipe:
    """A network or loss that the settings name replaces the recipe's, but for the input's size."""
    network, loss = settings.get("network"), settings.get("loss")
    if isinstance(network, Mapping) and isinstance(name := network.get("architecture"), str):
        kept = {side: network.get(side, getattr(recipe.network, side)) for side in ("height", "width")}
        kept["enlarged_side"] = network.get("enlarged_side", 0)  # it decides whether that size will do
        if isinstance(recipe.network, ArchitectureConfig) and is_import_path(recipe.network.architecture):
            options = recipe.network.options if is_import_path(name) else {}
            kept |= {"options": options, "scaling": recipe.network.scaling}
        recipe = replace(recipe, network=ArchitectureConfig(name, **kept))
    if isinstance(loss, Mapping) and isinstance(name := loss.get("name"), str) and is_import_path(name):
        recipe = replace(recipe, loss=LossConfig(name, options=recipe.loss.options))
    return override(recipe, settings)


def stored_recipe(table: Mapping[str, Any]) -> Recipe:
    """The recipe that a model, checkpoint or study holds. What it lacks is as it was before that setting."""
    return changed(Recipe(NetworkConfig()), merge({"data": {"crop_version": 1}}, table))


def departures(recipe: Recipe) -> dict[str, Any]:
    """The settings that do not have their defaults. A new setting leaves them as they are."""
    table: dict[str, Any] = TypeAdapter(Recipe).dump_python(recipe, mode="json", exclude_defaults=True)
    return table


def with_own_budget(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`settings`, with the other budgets switched off if it names one."""
    unlimited = {"epochs": 0, "images": 0, "minutes": 0}
    return {**unlimited, **settings} if unlimited.keys() & settings.keys() else dict(settings)
