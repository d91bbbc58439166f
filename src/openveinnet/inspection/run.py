"""Read each capture of a dataset once, and take from it all that an inspection needs."""

import hashlib
from contextlib import suppress

from openveinnet.capture import Kind, Pose, cropper
from openveinnet.compute.arrays import Floats
from openveinnet.datasets import Capture, Dataset
from openveinnet.evaluation.extraction import extract_all, sample_images
from openveinnet.evaluation.protocols.labels import count_genuine
from openveinnet.inspection.quality import measure_quality
from openveinnet.inspection.result import Inspection, Picture
from openveinnet.inspection.scores import Scores
from openveinnet.inspection.sheet import CROP_SIZE
from openveinnet.inspection.suspects import find_suspects
from openveinnet.inspection.swaps import find_swaps
from openveinnet.inspection.twins import find_twins
from openveinnet.matchers import Matcher
from openveinnet.reports.pictures import evened
from openveinnet.support.errors import CaptureRefusedError
from openveinnet.support.progress import progress_bar


def inspect_dataset(
    dataset: Dataset,
    matcher: Matcher,
    *,
    kind: Kind | None = None,
    pose: Pose | None = None,
    crops: bool = False,
    progress: bool = False,
) -> Inspection:
    """`matcher` judges the labels, and `crops` keeps what the contact sheet shows. Raises `InputError`."""
    count_genuine(dataset)
    captures = dataset.captures
    geometry = matcher.detect_geometry(sample_images(captures), kind=kind, pose=pose)

    pictures: dict[Capture, Picture] = {}

    def look(capture: Capture, image: Floats) -> None:
        crop = None
        with suppress(CaptureRefusedError):
            crop = cropper(matcher.crop_version).crop(image, geometry, CROP_SIZE) if crops else None
        pictures[capture] = Picture(
            size=(image.shape[1], image.shape[0]),
            quality=measure_quality(image),
            digest=hashlib.sha256(image.data).digest(),
            crop=None if crop is None else evened(crop.pixels, crop.usable),
        )

    with progress_bar(f"Reading {len(captures):,} captures", len(captures), progress) as advance:
        extraction = extract_all(captures, matcher, geometry, lambda: advance(1), look)
    scores = Scores.of(dataset, matcher, extraction)
    swaps, suspects = find_swaps(find_suspects(scores, progress), scores.captures) if scores else ([], [])
    twins = find_twins(scores, {suspect.capture for suspect in suspects}, progress) if scores else []
    return Inspection(
        dataset=dataset,
        geometry=geometry,
        matcher=matcher.name,
        pictures={capture: pictures[capture] for capture in captures if capture in pictures},
        failures=extraction.failures,
        suspects=tuple(suspects),
        swaps=tuple(swaps),
        twins=tuple(twins),
    )
