"""Many runs as one experiment: methods × test sets × seeds, with tables and statistics."""

from openveinnet.studies.results import Result
from openveinnet.studies.tables import write_tables

__all__ = ["Result", "write_tables"]
