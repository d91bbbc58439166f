"""Which pairs of a dataset are scored, and what is counted of their scores."""
