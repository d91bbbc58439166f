"""What operators and clients do to a running server. `benchmarks.galleries.faults` runs these trials."""

import os
import selectors
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import cv2
import httpx

from benchmarks.common import GEOMETRY, SHOTS, Audit, Site, audit, picture
from benchmarks.doors.service import serving

_PATIENCE = 40  # seconds
_FREEZE = """
import contextlib, os, signal, sys
from openveinnet import Gallery
with Gallery(sys.argv[1], key_file=sys.argv[2]).store.records(write=True) as records:
    driver = records.connection.connection.driver_connection
    with driver.pipeline() if sys.argv[3] == "within" else contextlib.nullcontext():
        driver.execute("SELECT 1").fetchall()
        os.kill(os.getpid(), signal.SIGSTOP)
"""


@contextmanager
def administrator(site: Site):
    """A client of `openveinnet serve`, which gets SIGTERM at the end."""
    options = {"gallery": site.location, "key-file": site.key_file, "matcher": site.matcher, **GEOMETRY}
    with serving(*(f"--{name}={value}" for name, value in options.items())) as (url, keys):
        headers = {"Authorization": f"Bearer {keys['admin']}"}
        with httpx.Client(base_url=url, headers=headers, timeout=_PATIENCE, trust_env=False) as client:
            yield client


def _post(client: httpx.Client, route: str, number: int, shots: int = 1, **fields) -> httpx.Response:
    files = [("image", cv2.imencode(".png", picture(number, shot))[1].tobytes()) for shot in range(shots)]
    return client.post(f"/v1/{route}", data=fields, files=files)


def _enroll(client: httpx.Client, numbers: range) -> list[int]:
    return [n for n in numbers if _post(client, "enroll", n, SHOTS, name=str(n), force=True).is_success]


def stop_and_copy(site: Site) -> Audit:
    """Only the gallery's own file is copied."""
    with administrator(site) as client:
        acknowledged = _enroll(client, range(1, 4))
    copy = shutil.copy(site.location, f"{site.location}.copy")
    return audit(Site(copy, site.key_file, site.matcher), acknowledged)


def swap_under_server(site: Site) -> tuple[Audit, Audit]:
    """The gallery is moved aside and a backup restored. Audits the restored gallery, and the one aside."""
    backup, aside = (Site(f"{site.location}.{end}", site.key_file, site.matcher) for end in ("bak", "old"))
    with administrator(site) as client:
        saved = _enroll(client, range(1, 2))
        with site.open() as gallery:
            gallery.backup(backup.location)
        before = _enroll(client, range(2, 4))
        Path(site.location).rename(aside.location)
        meanwhile = _enroll(client, range(4, 5))
        with backup.open() as gallery:
            gallery.restore_to(site.location)
        after = _enroll(client, range(5, 7))
    return audit(site, saved + meanwhile + after), audit(aside, saved + before)


def mistype_and_rehearse(site: Site) -> tuple[Audit, int]:
    """A misspelt removal, and dry runs. Also returns how many people the dry runs failed to name."""
    backup = Site(f"{site.location}.bak", site.key_file, site.matcher)
    with administrator(site) as client, site.open() as gallery:
        saved = _enroll(client, range(1, 2))
        gallery.backup(backup.location)
        later = _enroll(client, range(2, 4))
        client.delete("/v1/people", params={"name": "1", "fingr": "left"})
        with backup.open() as older:
            restoring = older.restore_to(site.location, replace=True, dry_run=True)
        unnamed = len(set(later) - {int(loss.name) for loss in restoring})
        unnamed += len({*saved, *later} - {int(loss.name) for loss in gallery.migration_losses()})
    return audit(site, saved + later), unnamed


def match_unread(site: Site, number: int) -> int:
    """The exit status of `identify … | true` on someone who is enrolled."""
    cv2.imwrite(probe := f"{site.location}.png", picture(number))
    options = "--gallery", site.location, "--key-file", site.key_file
    command = [sys.executable, "-m", "openveinnet", "identify", probe, *options]
    subprocess.run(command, capture_output=True, check=True)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as unread:
        unread.stdout.close()
    return unread.returncode


def freeze_writers(site: Site) -> dict[str, float | None]:
    """A PostgreSQL client is stopped between statements, and one within a batch of them.

    Returns the seconds that a decision waits behind each, or None if it fails.
    """
    with administrator(site) as client:
        _enroll(client, range(1, 2))
        return {moment: _wait_behind_frozen(client, site, moment) for moment in ("between", "within")}


def _wait_behind_frozen(client: httpx.Client, site: Site, moment: str) -> float | None:
    with subprocess.Popen([sys.executable, "-c", _FREEZE, site.location, site.key_file, moment]) as frozen:
        try:
            assert os.WIFSTOPPED(os.waitpid(frozen.pid, os.WUNTRACED)[1])
            start = time.perf_counter()
            with suppress(httpx.TimeoutException):
                if _post(client, "identify", 1).json().get("name") == "1":
                    return time.perf_counter() - start
        finally:
            frozen.send_signal(signal.SIGKILL)
    return None


def crowd(url: httpx.URL | str, count: int = 520) -> tuple[int, int]:
    """Of `count` connections, some send nothing and the rest a byte now and then.

    Returns the status that a further client gets, and how many the server has not closed in the end.
    """
    address = httpx.URL(url)
    with ExitStack() as stack:
        held = [
            stack.enter_context(socket.create_connection((address.host, address.port))) for _ in range(count)
        ]
        closed = stack.enter_context(selectors.DefaultSelector())
        for connection in held:
            closed.register(connection, selectors.EVENT_READ)
        for connection in held[::2]:
            connection.sendall(b"GET /health HTTP/1.1\r\nX-Slow: ")
        slow = set(held[::2])
        status = httpx.get(address.join("/health"), timeout=_PATIENCE, trust_env=False).status_code
        waiting, deadline = set(held), time.monotonic() + _PATIENCE
        while waiting and time.monotonic() < deadline:
            time.sleep(0.2)
            waiting -= {key.fileobj for key, _ in closed.select(0)}
            for connection in slow & waiting:
                with suppress(OSError):
                    connection.send(b"x")
    return status, len(waiting)
