"""A site of real processes on this machine: `serve`, and doors that run `watch --replica`. Needs Linux."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Condition, Event, Thread
from typing import Any

import httpx

from openveinnet.compute.arrays import Bytes

FPS = 15
PATIENCE_SECONDS = 180
COMMAND = [sys.executable, "-m", "openveinnet"]


def in_thread(job: Callable[..., object], *given: object) -> Thread:
    (thread := Thread(target=job, args=given, daemon=True)).start()
    return thread


class Server:
    """Its port stays the same through restarts."""

    def __init__(self, *options: str) -> None:
        self._options, self.port = options, 0
        self.process: subprocess.Popen[str] | None = None

    def start(self) -> None:
        command = [*COMMAND, "serve", f"--port={self.port}", *self._options]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        assert self.process.stdout
        line = next(line for line in self.process.stdout if line.startswith("Serving"))
        self.port = int(line.split()[1].rpartition(":")[2])
        # It says so a moment before it answers, and no door can learn anything until then.
        httpx.get(f"http://127.0.0.1:{self.port}", timeout=PATIENCE_SECONDS, trust_env=False)

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None


class Network:
    """Passes connections on to the server. While it is `cut`, all is dropped and nobody is told."""

    def __init__(self, server: Server) -> None:
        self._server, self.cut = server, False
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        in_thread(self._accept)

    def _accept(self) -> None:
        while True:
            door = self._listener.accept()[0]
            try:
                server = socket.create_connection(("127.0.0.1", self._server.port))
            except OSError:
                door.close()
                continue
            in_thread(self._carry, door, server)
            in_thread(self._carry, server, door)

    def _carry(self, source: socket.socket, target: socket.socket) -> None:
        broken = False
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                if not (broken := broken or self.cut):
                    target.sendall(data)
        with suppress(OSError):
            if not broken:
                target.shutdown(socket.SHUT_WR)


@dataclass
class Visit:
    finger: str
    answers: list[dict[str, Any]] = field(default_factory=list)
    """The door's lines about it, each with the Unix time at which it was read."""


@dataclass
class Run:
    """One life of a door's process."""

    began: float
    visits: list[Visit] = field(default_factory=list)
    killed: bool = False


class Door:
    """Its camera is a named pipe, so a busy machine loses no frame. `next_visit` gives a finger's frames."""

    def __init__(
        self, name: str, folder: Path, url: str, key: str, next_visit: Callable[[], tuple[str, list[Bytes]]]
    ) -> None:
        self.name, self._key, self._next_visit = name, key, next_visit
        self._camera, self._complaints = folder / f"{name}.y4m", folder / f"{name}.log"
        self.answers, self._answered = 0, Condition()
        self._options = f"--server={url}", f"--replica={folder / name}.replica", "--json"
        self.runs: list[Run] = []
        self.process: subprocess.Popen[str] | None = None
        os.mkfifo(self._camera)

    def start(self) -> None:
        self.runs.append(run := Run(time.time()))
        with self._complaints.open("a") as complaints:
            self.process = subprocess.Popen(
                [*COMMAND, "watch", str(self._camera), *self._options],
                stdout=subprocess.PIPE,
                stderr=complaints,
                text=True,
                env=os.environ | {"OPENVEINNET_ACCESS_KEY": self._key},
            )
        self._stop = Event()
        by_frame: list[Visit] = []
        self._threads = in_thread(self._film, run, by_frame), in_thread(self._listen, by_frame)

    def await_answers(self, count: int) -> None:
        """Until it has given so many, in all its lives."""
        with self._answered:
            came = self._answered.wait_for(lambda: self.answers >= count, PATIENCE_SECONDS)
        assert came, f"the door {self.name} does not answer:\n{self._complaints.read_text()}"

    def stop(self, *, kill: bool = False) -> None:
        """Without `kill`, its camera's film ends."""
        if process := self.process:
            self.runs[-1].killed = kill
            self._stop.set()
            if kill:
                process.kill()
            status = process.wait()
            for thread in self._threads:
                thread.join(5)
            self.process = None
            assert kill or status == 0, f"the door {self.name} ended with:\n{self._complaints.read_text()}"

    def _film(self, run: Run, by_frame: list[Visit]) -> None:
        with suppress(BrokenPipeError), self._camera.open("wb") as pipe:
            while not self._stop.is_set():
                finger, frames = self._next_visit()
                if not by_frame:
                    height, width = frames[0].shape
                    pipe.write(f"YUV4MPEG2 W{width} H{height} F{FPS}:1 Cmono XCOLORRANGE=FULL\n".encode())
                run.visits.append(visit := Visit(finger))
                by_frame += [visit] * len(frames)
                pipe.writelines(b"FRAME\n" + frame.tobytes() for frame in frames)
                pipe.flush()

    def _listen(self, by_frame: list[Visit]) -> None:
        assert self.process and self.process.stdout
        for line in self.process.stdout:
            answer = json.loads(line) | {"time": time.time()}
            by_frame[round(answer["seconds"] * FPS)].answers.append(answer)
            with self._answered:
                self.answers += 1
                self._answered.notify_all()
