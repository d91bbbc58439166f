"""A real server on a free loopback port, in a thread, and a client for it."""

import socket
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from threading import Thread

import httpx

from openveinnet.service import Listener, Policy, create_app
from tests.gallery.fixtures import png


@contextmanager
def running(gallery, host="127.0.0.1", webhooks=(), **policy):
    with Listener(host, 0) as listener:
        server = listener.server(create_app(gallery, Policy(**policy), webhooks))
        thread = Thread(target=server.run, args=([listener.socket],))
        thread.start()
        try:
            yield listener.url.replace("0.0.0.0", "127.0.0.1")
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


@contextmanager
def unanswered():
    """The address of a server that is down. Its port is held, so that no other program takes it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


class Client(httpx.Client):
    def __init__(self, url, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(base_url=url, headers=headers, timeout=60, trust_env=False, verify=False)

    def ask(self, route, *images, **fields):
        files = [("image", image if isinstance(image, bytes) else png(image)) for image in images]
        return self.post(f"/v1/{route}", data=fields, files=files)


@contextmanager
def answering(handler):
    """A stand-in for another system. Gives its address, and the server."""
    quiet = type("Quiet", (handler,), {"log_message": lambda *_: None})
    with ThreadingHTTPServer(("127.0.0.1", 0), quiet) as server:
        Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", server
        finally:
            server.shutdown()
