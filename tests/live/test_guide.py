"""The Raspberry Pi guide's relay script, on a pin that only one process can have, as a real one."""

import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

GUIDE = (Path(__file__).parents[2] / "docs" / "raspberry-pi.md").read_text()
GPIOZERO = """
import os
class OutputDevice:
    def __init__(self, pin, active_high): os.mkdir("claimed"); self.value = False
    def __enter__(self): return self
    def __exit__(self, *error): os.rmdir("claimed")
    def on(self): self.set(True)
    def off(self): self.set(False)
    def set(self, value):
        if value != self.value:
            with open("pin", "a") as file: file.write("01"[value])
        self.value = value
"""


@pytest.fixture
def unlock(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RUNTIME_DIRECTORY", str(tmp_path))
    Path("gpiozero.py").write_text(GPIOZERO)
    Path("unlock.py").write_text(re.search(r"#!/usr/bin/python3\n(.*?)```", GUIDE, re.DOTALL)[1])

    def start():
        script = subprocess.Popen([sys.executable, "-S", "unlock.py"])
        while not Path("pin").exists() and script.poll() is None:
            time.sleep(0.02)
        return script

    return start


def test_a_second_match_keeps_the_door_open(unlock):
    first = unlock()
    time.sleep(0.5)
    began, second = time.monotonic(), unlock()
    assert first.wait() == 0 and time.monotonic() - began >= 3
    assert second.wait() == 0 and Path("pin").read_text() == "10"


def test_term_releases_the_relay(unlock):
    (script := unlock()).terminate()
    assert script.wait() == 1 and Path("pin").read_text() == "10"


def test_the_camera_is_not_offered_to_the_network_and_is_started_before_it_is_used():
    assert "--listen" not in GUIDE and GUIDE.index("enable --now camera") < GUIDE.index("openveinnet check")
