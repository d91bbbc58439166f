"""A server's figures for Prometheus. They name doors, and no person."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from openveinnet.gallery import Gallery, GalleryError
from openveinnet.service.webhooks import Webhook


class Metrics(Collector):
    """Requests are counted as they come. The rest is looked up for each scrape."""

    def __init__(self, gallery: Gallery, webhooks: Sequence[Webhook]) -> None:
        self._gallery, self._webhooks = gallery, webhooks
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.attempts = Counter(
            "openveinnet_attempts", "Attempts by their outcome.", ["action", "outcome"], registry=registry
        )
        self.seconds = Histogram(
            "openveinnet_request_seconds", "Time to answer.", ["route", "status"], registry=registry
        )
        registry.register(self)

    def collect(self) -> Iterator[Metric]:
        yield from self._of_webhooks()
        try:
            self._gallery.check_health()
            stored, healthy = list(self._of_gallery()), True
        except GalleryError:  # the other figures are needed most then
            stored, healthy = [], False
        yield GaugeMetricFamily("openveinnet_gallery_up", "Whether a decision could be logged.", healthy)
        yield from stored

    def _of_gallery(self) -> Iterator[Metric]:
        dirty = GaugeMetricFamily(
            "openveinnet_reader_dirty_since_seconds",
            "The Unix time since which a reader has needed cleaning. A clean reader has no line.",
            labels=["reader"],
        )
        for each in self._gallery.dirty_readers():
            dirty.add_metric([each.reader or ""], datetime.fromisoformat(each.since).timestamp())
        yield dirty
        yield from self._of_doors()

    def _of_doors(self) -> Iterator[Metric]:
        up = GaugeMetricFamily(
            "openveinnet_door_up", "Whether a door has reported in the last 30 s.", labels=["door"]
        )
        heard = GaugeMetricFamily(
            "openveinnet_door_last_heard_seconds", "The Unix time of its last report.", labels=["door"]
        )
        sound = GaugeMetricFamily(
            "openveinnet_door_part_sound", "Whether the part was sound at that time.", labels=["door", "part"]
        )
        for door in self._gallery.doors():
            if door.heard:
                heard.add_metric([door.name], datetime.fromisoformat(door.heard).timestamp())
            if door.state != "unknown":
                up.add_metric([door.name], door.state != "silent")
                for part, fault in door.faults().items():
                    sound.add_metric([door.name, part], fault is None)
        yield from (up, heard, sound)

    def _of_webhooks(self) -> Iterator[Metric]:
        """An address may hold a token, so a webhook is known by its place among the options, from 1."""
        posts = CounterMetricFamily(
            "openveinnet_webhook_posts", "Posts by their outcome.", labels=["webhook", "outcome"]
        )
        stalled = GaugeMetricFamily(
            "openveinnet_webhook_stalled_seconds",
            "For how long a webhook's events have been held up by failures.",
            labels=["webhook"],
        )
        for place, webhook in enumerate(self._webhooks, 1):
            posts.add_metric([str(place), "delivered"], webhook.delivered)
            posts.add_metric([str(place), "failed"], webhook.failures)
            stalled.add_metric([str(place)], webhook.stalled_seconds())
        yield from (posts, stalled)
