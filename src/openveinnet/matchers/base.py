"""The interface that every matcher offers: extract templates, compare them in bulk."""

from abc import ABC, abstractmethod

from openveinnet.arrays import Bytes, Floats
from openveinnet.capture import Geometry

DEFAULT_FMR = 1e-4


class Matcher(ABC):
    """Turns captures into templates and pairs of templates into scores. Safe to share between threads."""

    name: str
    trained_on: frozenset[str] = frozenset()
    """Opaque marks of the people whom the matcher was trained on."""

    @abstractmethod
    def extract(self, image: Floats, geometry: Geometry) -> Bytes:
        """The template of one capture: a row of bytes whose length depends on the matcher alone.

        Raises `CaptureRefusedError` if the capture shows too little usable finger.
        """

    @abstractmethod
    def compare(self, probes: Bytes, references: Bytes) -> Floats:
        """Scores (n, m) of n stacked templates against m. Higher is more alike.

        A score is symmetric and depends on its two templates alone.
        """

    def threshold(self, fmr: float | None = None) -> float | None:
        """The score at or above which a pair matches, or None if the matcher has no threshold.

        `fmr` defaults to `DEFAULT_FMR`. Raises `InputError` for a rate that the matcher cannot promise.
        """
        return None
