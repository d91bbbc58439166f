"""A real server on a free loopback port, in a thread."""

from contextlib import contextmanager
from threading import Thread

from openveinnet.gallery import access
from openveinnet.service import Listener, Policy, create_app


@contextmanager
def running(gallery, **policy):
    with Listener("127.0.0.1", 0) as listener:
        server = listener.server(create_app(gallery, Policy(**policy)))
        thread = Thread(target=server.run, args=([listener.socket],))
        thread.start()
        try:
            yield listener.url
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


def grant(gallery, holder, role="reader"):
    with gallery.store.records(write=True) as records:
        return access.grant(records, holder, role)
