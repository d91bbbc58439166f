"""Which capture shows whose finger: folder layouts, manifests, and the marks of training people."""

from openveinnet.datasets.dataset import Capture, Dataset
from openveinnet.datasets.loading import load_dataset
from openveinnet.datasets.marks import marked_people, person_marks

__all__ = ["Capture", "Dataset", "load_dataset", "marked_people", "person_marks"]
