"""From a study and its data to a list of runs."""
