"""Methods that need no training: maximum curvature, line tracking, wide lines, and two floors."""

from openveinnet.matchers.handcrafted.matcher import handcrafted_matcher

__all__ = ["handcrafted_matcher"]
