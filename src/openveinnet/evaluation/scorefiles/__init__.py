"""Scores in the files of other tools: read, and written."""

from openveinnet.evaluation.scorefiles.pooling import FileScores, read_scores

__all__ = ["FileScores", "read_scores"]
