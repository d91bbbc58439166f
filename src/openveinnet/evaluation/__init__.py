"""A matcher over a dataset."""

from openveinnet.evaluation.result import Evaluation
from openveinnet.evaluation.run import evaluate, evaluate_templates
from openveinnet.evaluation.scorefiles.exports import Export
from openveinnet.metrics import Rates, rates

__all__ = ["Evaluation", "Export", "Rates", "evaluate", "evaluate_templates", "rates"]
