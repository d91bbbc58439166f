"""From the records of runs to tables, tests and plots."""
