"""Crop version 2, frozen: a learned finder gives the outline, and the finger's own width the scale."""
