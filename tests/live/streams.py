"""Cameras on the loopback interface, which send their frames at a camera's pace."""

import socket
import time
from contextlib import contextmanager, suppress
from threading import Event, Thread

import cv2
import numpy as np

FPS = 15


def jpeg(frame):
    return cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 98])[1].tobytes()


def exposures(scene, count, seed=0):
    """Of a scene at rest, each with its own noise."""
    rng = np.random.default_rng(seed)
    return [(scene + rng.normal(0, 1.5, scene.shape)).clip(0, 255).astype(np.uint8) for _ in range(count)]


@contextmanager
def streaming(*parts, path=None):
    """Raw Motion JPEG for one client, as `rpicam-vid` sends it. Gives the address and an event for the end.

    A part is a frame, bytes to send at once, or seconds to be silent for.
    """
    address, family = (str(path), socket.AF_UNIX) if path else (("127.0.0.1", 0), socket.AF_INET)
    listener = socket.create_server(address, family=family)
    sent, stop = Event(), Event()

    def send():
        with suppress(OSError), listener, listener.accept()[0] as client:
            for part in parts:
                if isinstance(part, float):
                    time.sleep(part)
                else:
                    client.sendall(part if isinstance(part, bytes) else jpeg(part))
                if stop.wait(1 / FPS):
                    break
        sent.set()

    Thread(target=send, daemon=True).start()
    try:
        yield f"unix://{path}" if path else f"tcp://127.0.0.1:{listener.getsockname()[1]}", sent
    finally:
        stop.set()
