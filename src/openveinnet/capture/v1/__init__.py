"""Crop version 1. It is frozen: stored templates and thresholds depend on every number in this package."""
