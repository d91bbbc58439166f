"""From a camera's frames to one decision for each time that a finger is laid down."""

from openveinnet.live.cards import CardReader
from openveinnet.live.door import Presentation, watch
from openveinnet.live.health import Health, Monitor
from openveinnet.live.presenting import Hint
from openveinnet.live.replica import Replica
from openveinnet.live.server import Server

__all__ = ["CardReader", "Health", "Hint", "Monitor", "Presentation", "Replica", "Server", "watch"]
