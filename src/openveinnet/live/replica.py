"""A door that decides by itself, on a replica that it keeps in step with a server."""

import logging
import os
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from threading import Event, Thread
from typing import Any, Self, TypeVar

from pydantic import ValidationError

from openveinnet.compute.arrays import Bytes
from openveinnet.gallery import SILENT_SECONDS, Attempt, Probe
from openveinnet.gallery.replication.door import DEFAULT_HOURS, FAULTS, DoorGallery
from openveinnet.gallery.replication.messages import Message, ModelFile, Pulse, Receipt, Update, Wish
from openveinnet.live.health import Health, Monitor
from openveinnet.live.server import TIMEOUT_SECONDS, Server, ServerError
from openveinnet.support.errors import InputError

PULSE_SECONDS = 0.4
"""How often a door asks whether anything has changed."""

_AGAIN_SECONDS = 0.8
_ANSWER_SECONDS, _UPDATE_SECONDS, _MODEL_SECONDS = 5.0, 30.0, 300.0
_OUT_OF_REACH = "unreachable", "untrusted", "late"

_M = TypeVar("_M", bound=Message)

log = logging.getLogger(__name__)


class Replica:
    """A copy, in `file`, of the people who may use the door whose `access_key` this is. Give it to `watch`.

    It admits nobody once the server has not confirmed it for `hours`. `certificate` is as for a `Server`.
    """

    def __init__(
        self,
        url: str,
        access_key: str,
        file: str | os.PathLike[str],
        certificate: str | os.PathLike[str] | None = None,
        *,
        hours: float = DEFAULT_HOURS,
    ) -> None:
        with ExitStack() as stack:
            self._server = stack.enter_context(Server(url, access_key, certificate))
            self._gallery = DoorGallery(Path(file).expanduser(), access_key, hours)
            stack.callback(self._gallery.close)
            self._helpers = ThreadPoolExecutor(10)  # for the unanswered questions, and the events
            stack.callback(self._helpers.shutdown, wait=False, cancel_futures=True)
            self._stack = stack.pop_all()
        self._judged: tuple[Bytes, Probe] | None = None
        self._sending: Future[None] | None = None
        self._renewed, self._trouble = time.monotonic(), ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def judge(self, capture: Bytes, deadline: float) -> float | None:
        probe = self._gallery.read(capture, deadline)
        self._judged = capture, probe
        return probe.quality

    def attempt(self, capture: Bytes, claim: str | None, deadline: float, card: str | None = None) -> Attempt:
        """The capture that was last judged needs no second template."""
        judged, self._judged = self._judged, None
        probe = judged[1] if judged and judged[0] is capture else capture
        return self._gallery.attempt(probe, claim, card, deadline)

    def report(self, health: Health) -> None:
        self._server.ask("PUT", "health", params={"replicates": True}, json=asdict(health))

    @contextmanager
    def following(self, monitor: Monitor) -> Iterator[None]:
        """Catches up if the server answers, stays in step meanwhile, and at the end sends what it can."""
        reached = self._catch_up()
        self._gallery.load()
        if reached:  # loading can take long
            self._catch_up()
        self._note_fault(monitor)
        stop = Event()
        (thread := Thread(target=self._follow, args=(monitor, stop), daemon=True)).start()
        try:
            with monitor.telling(lambda health: self._gallery.note_health(asdict(health))):
                yield
        finally:
            stop.set()
            thread.join(TIMEOUT_SECONDS)
            wait([self._sending] if self._sending else [])
            self._gallery.flush()
            try:
                self._send(self._gallery.place.receipt)
            except InputError as error:
                self._failed(error)
                log.warning("some events are not sent yet; they go at the next start")

    def _catch_up(self) -> bool:
        """Whether it could. Raises `InputError` for a key or a file that will never do."""
        try:
            while not self._step():
                pass
        except ServerError as error:
            self._failed(error)
            if error.code in ("bad_key", "wrong_role"):
                raise InputError(str(error)) from error
            return False
        except OSError as error:
            raise InputError(f"cannot write the replica: {error}") from error
        return True

    def _follow(self, monitor: Monitor, stop: Event) -> None:
        pause = 0.0
        while not stop.wait(pause):
            start, complete = time.monotonic(), True
            try:
                complete = self._step()
            except Exception as error:  # whatever it was, the next removal must still arrive
                self._failed(error)
            self._gallery.save()
            self._note_fault(monitor)
            pause = max(start + PULSE_SECONDS - time.monotonic(), 0) if complete else 0

    def _step(self) -> bool:
        """Returns whether the replica is complete. Events go in another thread, so that no change waits."""
        pulse, asked = self._pulse()
        complete = self._gallery.follow(pulse, asked, self._update, self._model)
        if (earlier := self._sending) is None or earlier.done():
            self._sending = self._helpers.submit(self._send, pulse.receipt)
            if earlier and (error := earlier.exception()):
                raise ServerError(f"events could not be sent: {error}", code=getattr(error, "code", ""))
        self._renewed, self._trouble = time.monotonic(), ""
        return complete

    def _pulse(self) -> tuple[Pulse, float]:
        """Asks again while no answer comes, so that a question lost in an outage delays no change."""

        def ask() -> tuple[Pulse, float]:
            log_end, asked = self._gallery.place.log_end, time.monotonic()
            return self._ask(
                Pulse, "GET", "replica", params={} if log_end is None else {"after": log_end}
            ), asked

        asking: list[Future[tuple[Pulse, float]]] = []
        while True:
            asking.append(self._helpers.submit(ask))
            if done := wait(asking, _AGAIN_SECONDS, FIRST_COMPLETED).done:
                return done.pop().result()

    def _update(self, wish: Wish) -> Update:
        return self._fetch(Update, "POST", "replica/update", _UPDATE_SECONDS, json=wish.model_dump())

    def _model(self) -> bytes:
        return self._fetch(ModelFile, "GET", "replica/model", _MODEL_SECONDS).onnx

    def _fetch(self, kind: type[_M], method: str, route: str, seconds: float, **content: Any) -> _M:
        """Asks once more when an outage ends, as that may have swallowed the question.

        A large answer is slow without being lost, so only the pulses sent meanwhile can show an outage.
        """
        ask = partial(self._ask, kind, method, route, seconds, **content)
        asking, was_cut = [self._helpers.submit(ask)], False
        pulse: Future[Pulse] | None = None
        while not (done := wait(asking, _AGAIN_SECONDS, FIRST_COMPLETED).done):
            is_cut = pulse is not None and (not pulse.done() or pulse.exception() is not None)
            if was_cut and not is_cut and len(asking) == 1:
                asking.append(self._helpers.submit(ask))
            pulse, was_cut = self._helpers.submit(self._ask, Pulse, "GET", "replica"), is_cut
        return done.pop().result()

    def _send(self, receipt: float | None) -> None:
        while delivery := self._gallery.unsent(receipt):
            receipt = self._ask(Receipt, "POST", "replica/events", json=delivery.model_dump()).time

    def _ask(self, kind: type[_M], method: str, route: str, seconds: float = 0, **content: Any) -> _M:
        try:
            return kind.model_validate(
                self._server.ask(method, route, time.monotonic() + (seconds or _ANSWER_SECONDS), **content)
            )
        except ValidationError as error:
            raise ServerError("the server's answer is not that of this version of `serve`") from error

    def _failed(self, error: Exception) -> None:
        code = getattr(error, "code", "")
        if code == "bad_key":
            with suppress(OSError):
                self._gallery.erase()
        trouble = "offline" if code in _OUT_OF_REACH else "behind"
        if trouble != self._trouble and code not in ("bad_key", "wrong_role"):
            log.warning("the replica is not being renewed: %s", error)
        self._trouble = trouble

    def _note_fault(self, monitor: Monitor) -> None:
        brief = time.monotonic() - self._renewed < SILENT_SECONDS
        fault = self._gallery.fault() or (None if brief else self._trouble or None)
        if monitor.note("replica", fault) and fault in FAULTS:
            log.warning("%s; nobody is let in until that changes", FAULTS[fault])
