"""How long runs will take, from brief timings on the worker that is to do them."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from math import comb

import numpy as np

from openveinnet.capture import crop_finger, detect_geometry, read_capture
from openveinnet.evaluation.cost import median_seconds
from openveinnet.matchers import Matcher
from openveinnet.studies.plan.runs import Run
from openveinnet.studies.plan.splits import Subset

_COSINE_SECONDS = 5e-8  # a pair of embeddings, scored and counted
_EXPORT_SECONDS = 3.0
_BLOCK = 16


def forecast(runs: Sequence[Run], device: str) -> list[float | None]:
    """Seconds for each run from its start, or None for one that cannot be timed."""
    if any(run.method.recipe for run in runs):
        from openveinnet.training.loop import choose_device

        choose_device(device)  # a device that is not there is refused once, and not by every run
    times: list[float | None] = []
    for run in runs:
        times.append(None)
        with suppress(Exception):  # the run itself will report what is wrong
            times[-1] = _seconds(run, device)
    return times


def _seconds(run: Run, device: str) -> float | None:
    method, captures = run.method, len(run.test)
    if method.kind == "embeddings":
        return comb(captures, 2) * _COSINE_SECONDS
    if method.recipe:
        from openveinnet.training.pace import inference_seconds, training_seconds
        from openveinnet.training.recipe import stored_recipe

        recipe = stored_recipe(method.recipe)
        reading = sum(len(subset) * _reading_seconds(subset) for subset in (*run.train, run.test))
        training = training_seconds(recipe, sum(map(len, run.train)), device) + _EXPORT_SECONDS
        return reading + training + captures * inference_seconds(recipe) + comb(captures, 2) * _COSINE_SECONDS
    if run.train or run.members:
        return None  # a user's own training, or a fusion
    return _matcher_seconds(method.matcher(), run)


@cache
def _reading_seconds(subset: Subset) -> float:
    path = subset.load(check=False).captures[0].path
    geometry = detect_geometry([read_capture(path)])
    return median_seconds(lambda: crop_finger(read_capture(path), geometry, (64, 160)), 0)


def _matcher_seconds(matcher: Matcher, run: Run) -> float:
    path = run.test.load(check=False).captures[0].path
    geometry = matcher.detect_geometry([read_capture(path)], run.kind, run.pose)
    templates = np.stack([matcher.extract(read_capture(path), geometry)] * _BLOCK)
    capture = median_seconds(lambda: matcher.extract(read_capture(path), geometry), 0)
    pair = median_seconds(lambda: matcher.compare(templates, templates), 0) / _BLOCK**2
    return len(run.test) * capture + comb(len(run.test), 2) * pair
