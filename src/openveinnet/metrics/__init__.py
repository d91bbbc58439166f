"""Pure functions of scores: rates, curves and intervals. Nothing here knows of captures or files."""

from openveinnet.metrics.figures import Interval, Intervals, Rates
from openveinnet.metrics.score_list import ScoreList
from openveinnet.metrics.tally import FARS, Tally, rates

__all__ = ["FARS", "Interval", "Intervals", "Rates", "ScoreList", "Tally", "rates"]
