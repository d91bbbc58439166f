"""Which capture shows whose finger: folder layouts, manifests, and the people whom a model was trained on."""

from openveinnet.datasets.dataset import Capture, Dataset
from openveinnet.datasets.loading import load_dataset
from openveinnet.datasets.training_people import known_people, person_digests

__all__ = ["Capture", "Dataset", "known_people", "load_dataset", "person_digests"]
