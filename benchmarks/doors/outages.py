"""Three doors through kills, restores and a cut network: python -m benchmarks.doors.outages DATASET

The server and the doors are the real commands, and are killed with SIGKILL. Fingers come to each door all the
time, in a capture that was not enrolled. Around each removal, only the finger that is removed comes.
"""

import argparse
import json
import math
import os
import random
import sqlite3
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import lru_cache
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np

from benchmarks.common import figure, scratch_folder
from benchmarks.doors.site_rig import COMMAND, FPS, Door, Network, Server, Visit, in_thread
from openveinnet import CaptureRefusedError, Gallery, load_dataset
from openveinnet.compute.arrays import Bytes
from openveinnet.gallery import ConflictError
from openveinnet.live.rehearsal import Rehearsal
from openveinnet.live.sources import grey_bytes

DOORS = "front", "back", "store"
REMOVALS = 6
PAUSE_SECONDS = 0.4  # between two people at a door
WATCHED_SECONDS = 3.0  # for which a removed finger keeps coming


class Site:
    def __init__(self, folder: Path, dataset: str, fingers: int, stack: ExitStack) -> None:
        self.folder, self.location, self.posted = folder, folder / "gallery.db", Counter()
        self.probes: dict[str, Bytes] = {}
        self.enrolled: list[str] = []
        with Gallery(self.location, create=True) as gallery:
            self._enrol(gallery, dataset, fingers)
            self.known = [name for name in self.enrolled if self._is_known(gallery, name)]
            gallery.grant("admin", "admin")
            keys = {door: gallery.grant(door, "door") for door in DOORS}
        self.leavers = self.known[:REMOVALS]
        self.learnable: dict[str, float] = {}
        """By leaver, the Unix time from which a door that was running could have learned of the removal."""
        self._focus: str | None = None
        self._crowd = [name for name in self.probes if name not in self.leavers]
        self._frames = lru_cache(4)(self._rehearsed)
        os.environ["OPENVEINNET_WEBHOOK_SECRET"] = "for this benchmark only"
        self.server = Server(f"--gallery={self.location}", "--reader-failures=100000", self._webhook(stack))
        stack.callback(self.server.kill)
        self.server.start()
        self.network = Network(self.server)
        self.doors = [Door(name, folder, self.network.url, keys[name], self._next_visit) for name in DOORS]
        for door in self.doors:
            stack.callback(door.stop, kill=True)

    def start(self, *doors: Door) -> None:
        for door in doors:
            door.start()
        self.go_on(0)

    def go_on(self, seconds: float) -> None:
        """For this long, and until each running door has seen a new finger, however slow the machine is."""
        due = {door: door.answers + 2 for door in self.doors if door.process}  # one may be on its way
        time.sleep(seconds)
        for door, count in due.items():
            door.await_answers(count)

    def command(self, *words: object) -> None:
        command = [*COMMAND, "gallery", *map(str, words), f"--gallery={self.location}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    @contextmanager
    def removal(self, *, connected: bool = False) -> Iterator[None]:
        """Removes a leaver. Unless the doors are `connected`, the block must end by connecting them."""
        self._focus = name = self.leavers[len(self.learnable)]
        self.go_on(1)
        with Gallery(self.location) as gallery:
            asked = time.time()
            gallery.remove(name)
        yield
        self.learnable[name] = asked if connected else time.time()
        self.go_on(WATCHED_SECONDS)
        self._focus = None

    def _enrol(self, gallery: Gallery, dataset: str, count: int) -> None:
        """Three captures of each finger. The fingers that are left over are strangers."""
        fingers = defaultdict(list)
        for capture in load_dataset(dataset).captures:
            fingers[capture.finger].append(capture.path)
        for name, paths in list(fingers.items())[: round(1.2 * count)]:
            self.probes[name] = grey_bytes(paths[-1])
            if len({probe.shape for probe in self.probes.values()}) > 1:
                sys.exit("a camera has one size, and this dataset's captures have several")
            if len(self.enrolled) < count:
                with suppress(CaptureRefusedError, ConflictError):
                    gallery.enroll(name, paths[:-1][:3])
                    self.enrolled.append(name)

    def _is_known(self, gallery: Gallery, name: str) -> bool:
        with suppress(CaptureRefusedError):
            return gallery.identify(self.probes[name]).name == name
        return False

    def _next_visit(self) -> tuple[str, list[Bytes]]:
        time.sleep(0.1 if self._focus else PAUSE_SECONDS)
        name = self._focus or random.choice(self._crowd)
        return name, self._frames(name)

    def _rehearsed(self, name: str) -> list[Bytes]:
        seed = list(self.probes).index(name)  # the same noise on every finger would be taken for dirt
        scene = Rehearsal(np.zeros_like(self.probes[name]), FPS, slide=0.3, tremble=0.1, rest=0.7, noise=1)
        return [frame for _, frame in scene.frames(self.probes[name], seed)]

    def _webhook(self, stack: ExitStack) -> str:
        posted = self.posted

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                with suppress(OSError, ValueError):  # the server may be killed meanwhile
                    event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                    posted[event["holder"], event["time"], event["outcome"]] += 1
                    self.send_response_only(204)
                    self.end_headers()

        receiver = stack.enter_context(HTTPServer(("127.0.0.1", 0), Handler))
        in_thread(receiver.serve_forever)
        stack.callback(receiver.shutdown)
        return f"--webhook=http://127.0.0.1:{receiver.server_port}"


def mishaps(site: Site) -> None:
    server, (front, back, store) = site.server, site.doors
    site.start(*site.doors)
    for _ in range(3):
        with site.removal(connected=True):
            pass

    print("The server is killed, and then a door.", flush=True)
    site.command("backup", first := site.folder / "first.db")
    server.kill()
    site.go_on(2)
    front.stop(kill=True)
    site.start(front)
    server.start()
    site.go_on(3)

    print("The server's disk is lost, and the backup is restored.", flush=True)
    server.kill()
    for file in site.folder.glob("gallery.db*"):
        file.unlink()
    site.command("restore", first)
    server.start()
    site.go_on(2)
    print("The backup is restored over the running gallery.", flush=True)
    site.command("restore", first, "--replace")
    site.go_on(2)

    print(
        "Someone is removed while the network is cut, while the server is down, and while a door is.",
        flush=True,
    )
    site.network.cut = True
    site.go_on(5)
    with site.removal():
        site.network.cut = False
    server.kill()
    with site.removal():
        server.start()
    back.stop(kill=True)
    with site.removal(connected=True):
        site.start(back)

    print("A door is killed while it has events to send.", flush=True)
    site.network.cut = True
    site.go_on(2)
    store.stop(kill=True)
    site.network.cut = False
    site.start(store)
    site.go_on(2)
    for door in site.doors:
        door.stop()
    time.sleep(2)  # for the webhook


def admissions(site: Site) -> None:
    visits: list[Visit] = []
    for run in (run for door in site.doors for run in door.runs):
        last = max(place for place, visit in enumerate(run.visits) if visit.answers)
        visits += run.visits[: last + 1] if run.killed else run.visits
    named = [(visit.finger, answer) for visit in visits for answer in visit.answers if answer["name"]]
    staff = [visit for visit in visits if visit.finger in site.enrolled and visit.finger not in site.leavers]
    missed = [visit for visit in staff if not any(answer["name"] for answer in visit.answers)]
    figure(
        "Fingers enrolled, and strangers", f"{len(site.enrolled)}, {len(site.probes) - len(site.enrolled)}"
    )
    figure("Enrolled fingers admitted", f"{len(staff) - len(missed)} of {len(staff)}")
    figure(
        "  of the others, captures that the gallery itself does not know",
        str(sum(v.finger not in site.known for v in missed)),
    )
    figure("Errors", str(sum(a["outcome"] == "error" for visit in visits for a in visit.answers)))
    strangers = sum(visit.finger not in site.enrolled for visit in visits)
    figure(
        f"Wrong names, with {strangers} visits of strangers",
        str(sum(finger != a["name"] for finger, a in named)),
    )
    for name, learnable in site.learnable.items():
        since = [(a["time"] - learnable, a["name"]) for v in visits if v.finger == name for a in v.answers]
        last = max((seconds for seconds, admitted in since if admitted), default=-math.inf)
        figure(f"Last admission after a removal (s), of {sum(s > 0 for s, _ in since)} tries", f"{last:+.2f}")


def events(site: Site) -> None:
    """A door logs before it prints, so a kill may leave one event without a line.

    An error is not logged, and nor is a finger that never lay still, as it gave no capture.
    """
    with closing(sqlite3.connect(site.location)) as database:
        log = database.execute(
            "SELECT holder, time, outcome, name FROM events WHERE action = 'identify' ORDER BY time"
        ).fetchall()
    printed = wrong = extra = 0
    delays = []
    for door in site.doors:
        for run, end in zip(door.runs, [*(run.began for run in door.runs[1:]), math.inf], strict=True):
            logged = [row for row in log if row[0] == door.name and run.began < row[1] < end]
            answers = (answer for visit in run.visits for answer in visit.answers)
            lines = [a for a in answers if a["outcome"] != "error" and a["reason"] != "moving"]
            for line, (_, then, *said) in zip(lines, logged, strict=False):
                wrong += said != [line["outcome"], None if line["name"] in site.leavers else line["name"]]
                delays.append(line["time"] - then)
            printed += len(lines)
            wrong += max(len(lines) - len(logged), 0)
            extra += max(len(logged) - len(lines) - run.killed, 0)
    figure("Decisions that the doors printed, and that the log has", f"{printed}, {len(log)}")
    figure("  lost or different in the log", str(wrong))
    figure("  repeated in the log", str(extra + len(log) - len({row[:2] for row in log})))
    figure("  from an event's time to its line, least and most (s)", f"{min(delays):.2f}, {max(delays):.2f}")
    due = Counter(
        (door, datetime.fromtimestamp(then, UTC).isoformat(timespec="seconds"), outcome)
        for door, then, outcome, _ in log
    )
    figure("  not posted to the webhook", str((due - site.posted).total()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", help="captures of one size, of a fifth more fingers than are enrolled")
    parser.add_argument("--fingers", type=int, default=200)
    options = parser.parse_args()
    random.seed(0)
    with scratch_folder() as folder, ExitStack() as stack:
        site = Site(folder, options.dataset, options.fingers, stack)
        began = time.monotonic()
        mishaps(site)
        figure("Length of the run (s)", f"{time.monotonic() - began:.0f}")
        admissions(site)
        events(site)


if __name__ == "__main__":
    main()
