"""A gallery over HTTP, and its page. Needs the `serve` extra."""

from openveinnet.service.app import create_app
from openveinnet.service.listener import Listener
from openveinnet.service.policy import Policy
from openveinnet.service.webhooks import Webhook

__all__ = ["Listener", "Policy", "Webhook", "create_app"]
