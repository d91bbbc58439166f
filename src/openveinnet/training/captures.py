"""Read datasets into memory as network inputs, and choose the captures that validate."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from openveinnet.capture import Geometry, Kind, Pose, cropper, read_capture
from openveinnet.compute.arrays import Bools, Ints
from openveinnet.compute.cores import small_matrices, usable_cores
from openveinnet.datasets import Capture, Dataset
from openveinnet.evaluation.extraction import sample_images
from openveinnet.matchers.model import network_input
from openveinnet.support.errors import CaptureRefusedError, InputError
from openveinnet.support.progress import progress_bar
from openveinnet.training.recipe import Recipe

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Captures:
    """One row for each usable capture of all training sets."""

    pixels: NDArray[np.float16]
    """(N, H, W). Half precision holds 27,000 inputs of 224×224 in 2.7 GB."""
    fingers: Ints
    sources: Ints
    """The dataset that each capture comes from."""
    validating: Bools
    files: tuple[Capture, ...] = ()
    geometries: tuple[Geometry, ...] = ()
    """Of each dataset."""


def load_captures(
    datasets: Sequence[Dataset], recipe: Recipe, kind: Kind | None = None, pose: Pose | None = None
) -> Captures:
    """Read and crop every capture. One that cannot be used is named in a warning and left out."""
    size = (recipe.network.height, recipe.network.width)
    pixels = np.empty((sum(len(dataset.captures) for dataset in datasets), *size), np.float16)
    numbers: dict[tuple[int, str, str], int] = {}
    fingers: list[int] = []
    sources: list[int] = []
    validating: list[bool] = []
    files: list[Capture] = []
    geometries = []
    for source, dataset in enumerate(datasets):
        usable: list[Capture] = []
        geometry = cropper(recipe.data.crop_version).detect_geometry(
            sample_images(dataset.captures), kind, pose
        )
        geometries.append(geometry)
        read = partial(_read, geometry=geometry, recipe=recipe)
        count = len(dataset.captures)
        with (
            small_matrices(),
            ThreadPoolExecutor(usable_cores()) as pool,
            progress_bar(f"Reading {count:,} captures", count, True) as advance,
        ):
            for capture, found in zip(dataset.captures, pool.map(read, dataset.captures), strict=True):
                advance(1)
                if found is not None:
                    pixels[len(fingers)] = found
                    fingers.append(numbers.setdefault((source, capture.person, capture.finger), len(numbers)))
                    usable.append(capture)
        if not usable:
            raise InputError(f"no capture of {dataset.name} is usable")
        sources += [source] * len(usable)
        validating += choose_validation(usable, recipe)
        files += usable
    columns = np.array(fingers), np.array(sources), np.array(validating)
    return Captures(pixels[: len(fingers)], *columns, tuple(files), tuple(geometries))


def choose_validation(captures: Sequence[Capture], recipe: Recipe) -> list[bool]:
    """Whether each capture of one dataset validates rather than fits."""
    random = np.random.default_rng(recipe.seed)
    if recipe.data.validation == "none":
        return [False] * len(captures)
    if recipe.data.validation == "people":
        people = list(dict.fromkeys(capture.person for capture in captures))
        count = int(len(people) * recipe.data.validation_share)
        chosen = {people[index] for index in random.permutation(len(people))[:count]}
        return [capture.person in chosen for capture in captures]
    if any(capture.part == "test" for capture in captures):
        return [capture.part == "test" for capture in captures]
    rows: dict[tuple[str, str], list[int]] = {}
    for row, capture in enumerate(captures):
        rows.setdefault((capture.person, capture.finger), []).append(row)
    halves = {row for group in rows.values() for row in random.permutation(group)[: len(group) // 2]}
    return [row in halves for row in range(len(captures))]


def _read(capture: Capture, geometry: Geometry, recipe: Recipe) -> NDArray[np.float16] | None:
    size = (recipe.network.height, recipe.network.width)
    try:
        image, data = read_capture(capture.path), recipe.data
        return network_input(image, geometry, data.input, size, data.crop_version).astype(np.float16)
    except InputError as error:
        _log.warning("left out: %s", error)
    except CaptureRefusedError as error:
        _log.warning("left out: %s: %s", capture.path, error)
    return None
