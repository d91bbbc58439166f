"""The `serve` command in a process of its own, on a loopback port."""

import re
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx


@contextmanager
def serving(options):
    """Gives the address that it prints. The socket listens by then, so requests need not wait."""
    command = [sys.executable, "-m", "openveinnet", "serve", "--port=0", *shlex.split(options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            found = next(filter(None, (re.match(r"Serving (\S+)", line) for line in process.stdout)), None)
            assert found, "the server did not start"
            yield found[1]
        finally:
            process.kill()


def ask(url, key, request, *images, verify=True, **fields):
    """`request` is a method and a path. An image is a path or bytes."""
    method, path = request.split()
    files = [("image", image if isinstance(image, bytes) else Path(image).read_bytes()) for image in images]
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    with httpx.Client(headers=headers, timeout=300, trust_env=False, verify=verify) as client:
        return client.request(method, url + path, data=fields, files=files)
