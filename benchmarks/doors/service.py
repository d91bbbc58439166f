"""Verify over HTTP from 16 clients, against a server started here: `python -m benchmarks.doors.service`."""

import argparse
import io
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
from PIL import Image

from benchmarks.common import figure, scratch_folder
from openveinnet import CaptureRefusedError, Gallery
from openveinnet.synthetic import Sensor, capture

_SEED = 1


@contextmanager
def serving(*options: str) -> Iterator[tuple[str, dict[str, str]]]:
    """The URL of `openveinnet serve` on a free port, and the administrator's key if it made one."""
    command = [sys.executable, "-m", "openveinnet", "serve", "--port", "0", *options]
    with TemporaryDirectory() as folder:
        key = Path(folder, "admin.key")
        with subprocess.Popen(
            [*command, f"--admin-key-file={key}"], stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                url = next((line.split()[1] for line in server.stdout if line.startswith("Serving")), None)
                assert url, "the server did not start"
                yield url, {"admin": key.read_text().strip()} if key.exists() else {}
            finally:
                server.terminate()


def enrol(gallery: Gallery, people: int) -> list[tuple[str, bytes]]:
    """Three frames of each person. Returns names with a fourth frame, as a PNG file, that matches."""
    sensor, claims = Sensor.draw(_SEED), []
    for person in range(people):
        *references, probe = (capture(sensor, _SEED, person, 1, 1, shot) for shot in range(4))
        with suppress(CaptureRefusedError):
            gallery.enroll(
                str(person), references, force=True, kind=sensor.geometry.kind, pose=sensor.geometry.pose
            )
            if gallery.verify(str(person), probe):
                Image.fromarray(probe).save(file := io.BytesIO(), "PNG")
                claims.append((str(person), file.getvalue()))
    return claims


def client(url: str, key: str, claims: list[tuple[str, bytes]], seconds: float) -> list[tuple[float, bool]]:
    """Each answer's time, and whether it was a match. Requests are built first, to spare the processor."""
    headers = {"Authorization": f"Bearer {key}"}
    requests = [
        httpx.Request("POST", url, headers=headers, data={"name": n}, files={"image": i}) for n, i in claims
    ]
    answers, end = [], time.perf_counter() + seconds
    with closing(HTTPConnection(url.removeprefix("http://"), timeout=60)) as connection:
        for request in cycle(requests):
            start = time.perf_counter()
            if start > end:
                break
            connection.request("POST", "/v1/verify", request.read(), dict(request.headers))
            matched = connection.getresponse().read() == b'{"match":true}'
            answers.append((time.perf_counter() - start, matched))
    return answers


def processor_seconds(url: str) -> float:
    """The server's own, which Prometheus's client reports on Linux only."""
    found = re.search(
        r"^process_cpu_seconds_total (.*)", httpx.get(f"{url}/metrics", trust_env=False).text, re.M
    )
    return float(found[1] if found else "nan")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--people", type=int, default=50)
    parser.add_argument("--matcher", default="default")
    parser.add_argument("--postgres", metavar="URL", help="an empty database, in place of SQLite")
    options = parser.parse_args()
    with scratch_folder() as folder:
        location = options.postgres or str(folder / "g.db")
        with Gallery(location, create=True, matcher=options.matcher) as gallery:
            claims, key = enrol(gallery, options.people), gallery.grant("door")
        with serving("--gallery", location) as (url, _), ThreadPoolExecutor(options.clients) as pool:
            client(url, key, claims, 0.5)
            cpu, start = processor_seconds(url), time.perf_counter()
            runs = [
                pool.submit(client, url, key, claims[n:] + claims[:n], options.seconds)
                for n in range(options.clients)
            ]
            seconds, matched = zip(*(answer for run in runs for answer in run.result()), strict=True)
            rate = len(seconds) / (time.perf_counter() - start)
            cpu = (processor_seconds(url) - cpu) / len(seconds)
    median, slow = 1000 * np.quantile(seconds, [0.5, 0.95])
    figure(f"verifications a second, {options.clients} clients", f"{rate:.0f}")
    figure(f"errors or wrong answers, of {len(matched):,}", str(matched.count(False)), "0")
    figure("time to answer: median, 95th percentile (ms)", f"{median:.0f}, {slow:.0f}")
    figure("the server's processor time a request (ms)", f"{1000 * cpu:.1f}")


if __name__ == "__main__":
    main()
