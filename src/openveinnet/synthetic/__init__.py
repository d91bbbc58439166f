"""Synthetic fingers: seeded anatomy, placed on made-up sensors. They hold no one's biometric data."""

from openveinnet.synthetic.dataset import write_dataset
from openveinnet.synthetic.sensor import Sensor, capture

__all__ = ["Sensor", "capture", "write_dataset"]
