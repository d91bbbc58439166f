"""Aligned scoring, version 3: the templates of version 2, searched for fingers that were rolled far."""

from openveinnet.matchers.scoring import aligned_v2
from openveinnet.matchers.scoring.cascade import Cascade
from openveinnet.matchers.scoring.search import Search


class AlignedMatcher(aligned_v2.AlignedMatcher):
    scoring = ("aligned", 3)
    cascade = Cascade(
        coarse=Search(slide=8, roll=10, parts=7, slip_cost=0.006, roll_bonus=0.2),
        fine=Search(
            slide=16,
            roll=21,
            parts=12,
            slip_cost=0.004,
            spreads=((0, 1), (1, 1), (1, 2)),
            spread_cost=0.004,
            roll_bonus=0.2,
        ),
        gate=0.245,  # about one pair of different fingers in 20 passes it
    )
