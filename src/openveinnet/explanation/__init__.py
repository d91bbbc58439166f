"""One picture of why two captures match, or do not."""

from openveinnet.explanation.drawing import FORMATS, draw
from openveinnet.explanation.steps import Explanation, Insight, retrace

__all__ = ["FORMATS", "Explanation", "Insight", "draw", "retrace"]
