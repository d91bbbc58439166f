import shlex
import sys
import time
from pathlib import Path

import pytest

from openveinnet.live import Monitor, Presentation
from openveinnet.live.outputs import hooks

MATCH = Presentation("ada", "match", None, None, 0.0)


def ran(script, monitor):
    Path("hook.sh").write_text(script)
    hook = hooks.Hook("sh hook.sh", monitor)
    hook.send(MATCH)
    hook.finish()


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(hooks, "LIMIT_SECONDS", 0.5)
    monkeypatch.setattr(hooks, "GRACE_SECONDS", 0.5)


def test_a_hook_that_hangs_may_release_its_relay(caplog):
    ran("trap 'touch released; exit' TERM; sleep 600 & wait", monitor := Monitor())
    assert Path("released").exists() and "timed out" in caplog.text and monitor.health.hook == "failed"


@pytest.mark.parametrize("then", ["wait", "exit"])
def test_a_child_that_ignores_term_is_killed_too(then):
    ran(f"(trap '' TERM; while :; do echo >> beats; sleep 0.05; done) & {then}", Monitor())
    beats = Path("beats").read_text()
    time.sleep(0.3)
    assert Path("beats").read_text() == beats


def test_a_failed_command_is_known_until_it_works_again():
    monitor = Monitor()
    relay = hooks.Hook("test -e mended", monitor)
    lamp = hooks.Hook(shlex.join([sys.executable, "-Sc", "pass"]), monitor)
    for hook, trouble in (relay, "failed"), (lamp, "failed"), (relay, None):
        hook.send(MATCH)
        hook.finish()
        assert monitor.health.hook == trouble
        Path("mended").touch()
