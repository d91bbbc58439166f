"""How quickly networks train and run."""
