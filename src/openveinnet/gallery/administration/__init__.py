"""Changes to people and to a whole gallery, and its summary."""
