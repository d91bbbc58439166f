"""Synthetic fingers: seeded anatomy, placed on made-up sensors. They hold no one's biometric data."""
