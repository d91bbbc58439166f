"""The operator's commands, which drive a relay, a lamp or a buzzer."""

import logging
import os
import shlex
import shutil
import subprocess
from threading import Thread

from openveinnet.errors import InputError
from openveinnet.live.door import Presentation

LIMIT_SECONDS = 30.0
KEY_VARIABLE = "OPENVEINNET_ACCESS_KEY"

_TURN_SECONDS = 0.3  # quick commands run in order, and a slow one keeps nobody waiting
_STANDARD_ERROR = 2

log = logging.getLogger(__name__)


class Hook:
    """A command that is split into words once. No shell runs it, and no name ever becomes part of it."""

    def __init__(self, command: str) -> None:
        try:
            self._words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
        except ValueError as error:
            raise InputError(f"cannot read the command {command!r}: {str(error).lower()}") from error
        if not self._words or not shutil.which(self._words[0]):
            raise InputError(f"the command {command!r} does not begin with a program that can be run")
        if shell := {"&&", "||", "|", ";", ">", ">>", "&"}.intersection(self._words):
            raise InputError(f"no shell runs {command!r}, so {min(shell)} means nothing; put it in a script")
        self._running: list[Thread] = []

    def start(self, presentation: Presentation) -> None:
        if self._running:
            self._running[-1].join(_TURN_SECONDS)
        self._running = [thread for thread in self._running if thread.is_alive()]
        self._running.append(Thread(target=self._run, args=(presentation,)))
        self._running[-1].start()

    def close(self) -> None:
        """Waits, as a command that is cut short may leave its relay on."""
        for thread in self._running:
            thread.join()

    def _run(self, presentation: Presentation) -> None:
        told = {"NAME": presentation.name, "OUTCOME": presentation.outcome, "REASON": presentation.reason}
        environment = {name: value for name, value in os.environ.items() if name != KEY_VARIABLE}
        environment |= {f"OPENVEINNET_{name}": value or "" for name, value in told.items()}
        try:
            subprocess.run(
                self._words,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=_STANDARD_ERROR,  # standard output is for decisions
                timeout=LIMIT_SECONDS,
                check=True,
                start_new_session=True,  # Ctrl-C must not stop it halfway
            )
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            log.warning("a hook failed: %s", error)
