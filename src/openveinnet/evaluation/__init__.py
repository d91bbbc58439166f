"""Protocols and error rates."""

from openveinnet.evaluation.exports import Export
from openveinnet.evaluation.metrics import Rates, Tally, rates
from openveinnet.evaluation.result import Evaluation
from openveinnet.evaluation.run import evaluate, evaluate_templates

__all__ = ["Evaluation", "Export", "Rates", "Tally", "evaluate", "evaluate_templates", "rates"]
