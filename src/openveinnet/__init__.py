"""Finger-vein recognition for people and sensors it has never seen."""
