"""Scores in the files of other tools: read, and written."""

from openveinnet.evaluation.scorefiles.reading import ScoreList, read_scores

__all__ = ["ScoreList", "read_scores"]
