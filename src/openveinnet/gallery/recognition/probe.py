"""A capture made ready for a decision, once: cleaned, cropped and turned into a template."""

from dataclasses import dataclass, field

from openveinnet.capture import Geometry
from openveinnet.compute.arrays import Bytes
from openveinnet.gallery.samples import Sample, sensor_geometry
from openveinnet.gallery.sensor import signature
from openveinnet.gallery.sensor.cleaning import Reading
from openveinnet.gallery.sensor.sighting import Sighting
from openveinnet.gallery.storage.settings import Settings
from openveinnet.matchers import Matcher
from openveinnet.support.errors import CaptureRefusedError


@dataclass(frozen=True, eq=False)
class Probe:
    """What `Gallery.read` makes of a capture. Only `quality` is for callers."""

    quality: float | None
    reader: str
    sample: Sample = field(repr=False)
    settings: Settings = field(repr=False)
    geometry: Geometry = field(repr=False)
    reading: Reading = field(repr=False)
    template: Bytes = field(repr=False)

    def suits(self, settings: Settings, reader: str) -> bool:
        """False if it must be made again, as the gallery's model or sensor has changed."""
        return reader == self.reader and _basis(settings) == _basis(self.settings)


@dataclass(frozen=True, eq=False)
class Refused:
    """A capture that gives no probe."""

    error: CaptureRefusedError
    reading: Reading | None
    """What it showed of the window, as dirt can be why it is refused. None if it is another sensor's."""


def probe_of(
    sample: Sample, matcher: Matcher, settings: Settings, reader: str, earlier: list[Sighting]
) -> Probe | Refused:
    """`earlier` is what the reader remembers."""
    reading = None
    try:
        geometry = sensor_geometry(matcher, settings, [sample.image])
        reading = Reading(sample, geometry, earlier)
        template = signature.own_template(matcher, settings, geometry, reading.sample)
    except CaptureRefusedError as error:
        return Refused(error, None if error.code == signature.CODE else reading)
    return Probe(matcher.capture_quality(template), reader, sample, settings, geometry, reading, template)


def _basis(settings: Settings) -> tuple[object, ...]:
    return settings.edition, settings.matcher, settings.geometry, settings.signatures
