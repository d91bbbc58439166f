"""What a dataset holds, how good its captures are, and what looks wrong in it."""

from openveinnet.inspection.result import Inspection
from openveinnet.inspection.run import inspect_dataset
from openveinnet.inspection.writing import check_inspectable, print_inspection, write_inspection

__all__ = ["Inspection", "check_inspectable", "inspect_dataset", "print_inspection", "write_inspection"]
