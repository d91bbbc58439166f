"""The operator's commands, which drive a relay, a lamp or a buzzer."""

import logging
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from threading import Lock, Thread

from openveinnet.live.door import Presentation
from openveinnet.live.health import Monitor
from openveinnet.live.server import KEY_VARIABLE
from openveinnet.support.errors import InputError

LIMIT_SECONDS = 30.0
GRACE_SECONDS = 3.0
"""From TERM to KILL, in which a command can release its relay."""

_WITHHELD = KEY_VARIABLE, "NOTIFY_SOCKET"
_TURN_SECONDS = 0.3  # quick commands run in order, and a slow one keeps nobody waiting
_STANDARD_ERROR = 2

log = logging.getLogger(__name__)


class Hook:
    """A command that is split into words once. No shell runs it, and no name ever becomes part of it."""

    def __init__(self, command: str, monitor: Monitor, *, on_match: bool = True) -> None:
        """It runs when someone is let in, or else after every other outcome."""
        try:
            self._words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
        except ValueError as error:
            raise InputError(f"cannot read the command {command!r}: {str(error).lower()}") from error
        if not self._words or not shutil.which(self._words[0]):
            raise InputError(f"the command {command!r} does not begin with a program that can be run")
        if shell := {"&&", "||", "|", ";", ">", ">>", "&"}.intersection(self._words):
            raise InputError(f"no shell runs {command!r}, so {min(shell)} means nothing; put it in a script")
        self._monitor, self._on_match = monitor, on_match
        self._running: list[Thread] = []
        self._failures, self._counting = 0, Lock()

    def send(self, presentation: Presentation) -> None:
        if bool(presentation) != self._on_match:
            return
        if self._running:
            self._running[-1].join(_TURN_SECONDS)
        self._running = [thread for thread in self._running if thread.is_alive()]
        self._running.append(Thread(target=self._run, args=(presentation,)))
        self._running[-1].start()

    def finish(self) -> None:
        """Waits, as a command that is cut short may leave its relay on."""
        for thread in self._running:
            thread.join()

    def _run(self, presentation: Presentation) -> None:
        told = {"NAME": presentation.name, "OUTCOME": presentation.outcome, "REASON": presentation.reason}
        environment = {name: value for name, value in os.environ.items() if name not in _WITHHELD}
        environment |= {f"OPENVEINNET_{name}": value or "" for name, value in told.items()}
        try:
            failure = _failure_of(
                subprocess.Popen(
                    self._words,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=_STANDARD_ERROR,  # standard output is for decisions
                    start_new_session=True,  # Ctrl-C must not stop it halfway, and its children form a group
                )
            )
        except (OSError, ValueError) as error:
            failure = f"cannot be run: {error}"
        if failure:
            log.warning("a hook failed: %s %s", self._words[0], failure)
        with self._counting:  # the log takes only changes of health, and each failure must show there
            self._failures = count = self._failures + 1 if failure else 0
            self._monitor.note("hook", f"failed_{count}_times" if count > 1 else failure and "failed", self)


def _failure_of(command: subprocess.Popen[bytes]) -> str | None:
    """Waits for the command and whatever it has started, and ends them all at the limit."""
    if _ends_within(command, LIMIT_SECONDS):
        return f"ended with status {command.returncode}" if command.returncode else None
    if sys.platform == "win32":
        command.kill()
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(command.pid, signal.SIGTERM)
            if not _ends_within(command, GRACE_SECONDS):
                os.killpg(command.pid, signal.SIGKILL)
    _ends_within(command, 0.1)
    return f"timed out after {LIMIT_SECONDS:g} s"


def _ends_within(command: subprocess.Popen[bytes], seconds: float) -> bool:
    end = time.monotonic() + seconds
    while command.poll() is None or _has_children(command):
        if time.monotonic() > end:
            return False
        time.sleep(0.02)
    return True


def _has_children(command: subprocess.Popen[bytes]) -> bool:
    if sys.platform != "win32":
        with suppress(ChildProcessError):
            os.waitpid(-command.pid, os.WNOHANG)  # as a container's first process, we inherit the orphans
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(command.pid, 0)
            return True
    return False
