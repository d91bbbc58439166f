"""The interface that every matcher offers: extract templates, compare them in bulk."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from openveinnet.capture import DEFAULT_CROP, Geometry, Kind, Pose, cropper
from openveinnet.compute.arrays import Bools, Bytes, Floats
from openveinnet.matchers.alignment import Alignment


class Matcher(ABC):
    """Turns captures into templates and pairs of templates into scores. Safe to share between threads."""

    name: str
    trained_on: frozenset[str] = frozenset()
    """Opaque marks of the people whom the matcher was trained on."""
    crop_version: int = DEFAULT_CROP
    """The crop that finds its geometry and, unless it is a user's own matcher, cuts its captures."""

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

    def capture_quality(self, template: Bytes) -> float | None:
        """Higher for a capture that is less likely to cause an error, or None if it cannot tell."""
        return None

    def detect_geometry(
        self, images: Iterable[Floats], kind: Kind | None = None, pose: Pose | None = None
    ) -> Geometry:
        """What `extract` needs to know of the sensor that took these few captures.

        Ask even if `kind` and `pose` are both known, as there may be a scale to find. Raises `InputError`
        for no captures, and `CaptureRefusedError` if they do not decide it.
        """
        return cropper(self.crop_version).detect_geometry(images, kind, pose)

    def embeddings_in(self, templates: Bytes) -> Bytes | None:
        """The embeddings of stacked templates, as `cosines` takes them, or None if it has none."""
        return None

    def align_templates(self, probe: Bytes, reference: Bytes) -> Alignment | None:
        """The alignment behind the score of two templates, or None if it searches for none."""
        return None

    def veins_in(self, template: Bytes) -> Bools | None:
        """The map of veins (rows, columns) over the crop, if that is what a template holds."""
        return None
