"""The options that several commands share, singly or as groups."""
