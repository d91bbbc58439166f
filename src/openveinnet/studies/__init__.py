"""Many runs as one experiment: methods × test sets × seeds, with tables and statistics."""

from openveinnet.studies.tables.results import Result
from openveinnet.studies.tables.writing import write_tables

__all__ = ["Result", "write_tables"]
