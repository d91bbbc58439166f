"""Finger-vein recognition for people and sensors it has never seen."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from openveinnet import errors
from openveinnet.errors import CaptureRefusedError, InputError

# ONNX Runtime reads this as it loads. Without it, it stores a device id and sends events to its maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__all__ = [
    "CaptureRefusedError",
    "Comparison",
    "Dataset",
    "Enrolment",
    "Evaluation",
    "Gallery",
    "Identification",
    "InputError",
    "Matcher",
    "Rates",
    "Verification",
    "compare",
    "evaluate",
    "load_dataset",
    "load_matcher",
    "watch",
]

if TYPE_CHECKING:
    from openveinnet.comparison import Comparison, compare
    from openveinnet.datasets import Dataset, load_dataset
    from openveinnet.evaluation import Evaluation, Rates, evaluate
    from openveinnet.gallery import Enrolment, Gallery, Identification, Verification
    from openveinnet.live import watch
    from openveinnet.matchers import Matcher, load_matcher
    from openveinnet.training import train as train  # not in __all__, as `import *` must not need PyTorch
else:
    # Imported on first use, so that the command starts quickly.
    _HOMES = {
        "Comparison": "comparison",
        "Dataset": "datasets",
        "Enrolment": "gallery",
        "Evaluation": "evaluation",
        "Gallery": "gallery",
        "Identification": "gallery",
        "Matcher": "matchers",
        "Rates": "evaluation",
        "Verification": "gallery",
        "compare": "comparison",
        "evaluate": "evaluation",
        "load_dataset": "datasets",
        "load_matcher": "matchers",
        "train": "training",
        "watch": "live",
    }

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        try:
            return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        except ModuleNotFoundError as error:
            if advice := errors.missing_extra(error):
                error.add_note(advice)
            raise

    def __dir__():
        return sorted({*globals(), *__all__})
