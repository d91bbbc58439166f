"""What a matcher or a network costs to run, one image at a time."""

import json
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import onnxruntime  # type: ignore[import-untyped]

from openveinnet.capture import Geometry
from openveinnet.compute.arrays import Bytes, Floats
from openveinnet.compute.runtime import open_session
from openveinnet.matchers import Matcher
from openveinnet.matchers.model import Model
from openveinnet.support.errors import CaptureRefusedError
from openveinnet.synthetic import Sensor, capture

_TEMPLATES = 64  # a side of the block of pairs that is timed
_FINGERS = 4  # on each side, each in four mirror images


@dataclass(frozen=True)
class Cost:
    """Times are medians. What does not apply, such as a handcrafted method's parameters, is None."""

    parameters: int | None
    flops: int | None
    latency_ms: float
    images_per_second: float
    template_bytes: int | None = None
    pairs_per_second: float | None = None


def median_seconds(job: Callable[[], object], seconds: float) -> float:
    """The median time of `job`, which is warmed up and then repeated for `seconds`, at least three times."""
    job()
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def sample_frame(person: int = 0) -> Floats:
    """A synthetic 665×250 frame in which a finger lies."""
    sensor = replace(Sensor.draw(0), geometry=Geometry("frame", "lying"), size=(250, 665))
    return np.asarray(capture(sensor, 0, person, 0, 0, 0) / 255, dtype=np.float32)


def network_cost(model: bytes, seconds: float) -> Cost:
    """The cost of an exported network alone, from its input to its outputs."""
    session = open_session(model)
    shape = (1, *session.get_inputs()[0].shape[1:])
    image = np.random.default_rng(0).random(shape, np.float32)
    latency = median_seconds(lambda: session.run(None, {"image": image}), seconds)
    return Cost(*_counts(session), 1000 * latency, 1 / latency)


def matcher_cost(matcher: Matcher, seconds: float) -> Cost:
    """The cost of turning a decoded frame into a template, and of comparing templates in bulk."""
    frame = sample_frame()
    geometry = matcher.detect_geometry([frame], "frame", "lying")
    probes, references = (_templates(matcher, geometry, first) for first in (0, _FINGERS))
    latency = median_seconds(lambda: matcher.extract(frame, geometry), seconds)
    block = median_seconds(lambda: matcher.compare(probes, references), seconds / 4)
    model = getattr(matcher, "model", None)
    counts = _counts(open_session(model.data)) if isinstance(model, Model) else (None, None)
    return Cost(*counts, 1000 * latency, 1 / latency, probes.shape[1], _TEMPLATES**2 / block)


def _templates(matcher: Matcher, geometry: Geometry, first: int) -> Bytes:
    """Of different fingers, as in an evaluation: a scoring may spend longer on a pair that is alike."""
    found = []
    for frame in map(sample_frame, range(first, first + _FINGERS)):
        for down, right in product((1, -1), repeat=2):
            with suppress(CaptureRefusedError):
                found.append(matcher.extract(frame[::down, ::right].copy(), geometry))
    stack = np.stack(found or [matcher.extract(sample_frame(), geometry)])
    return stack[np.arange(_TEMPLATES) % len(stack)]


def _counts(session: onnxruntime.InferenceSession) -> tuple[int | None, int | None]:
    try:
        counts = json.loads(session.get_modelmeta().description)
        return int(counts["parameters"]), int(counts["flops"])
    except (KeyError, TypeError, ValueError):  # the model was exported without them
        return None, None
