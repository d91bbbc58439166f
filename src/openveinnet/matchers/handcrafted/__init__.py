"""Three classical methods that need no training: maximum curvature, line tracking and wide lines."""

from openveinnet.matchers.handcrafted.matcher import handcrafted_matcher

__all__ = ["handcrafted_matcher"]
