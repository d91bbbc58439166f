"""The guides' units, and the relay script on a pin that only one process can have, as a real one."""

import re
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.test_docs import check_usage

GUIDE, SITE = (
    (Path(__file__).parents[2] / "docs" / name).read_text() for name in ("raspberry-pi.md", "site.md")
)
UNITS = dict(re.findall(r"`/etc/systemd/system/(\S+?)`.*?```ini\n(.*?)```", GUIDE + SITE, re.DOTALL))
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


@pytest.mark.slow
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


def test_the_units_commands_fit_the_product():
    lines = re.findall(r"bin/openveinnet ([^'\n]*)", "".join(UNITS.values()).replace("\\\n", ""))
    assert [line.split()[0] for line in lines] == ["watch", "serve", "watch", "gallery"]
    for line in lines:
        check_usage(shlex.split(line.replace("$$(date -I)", "today")))


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_finds_no_fault_in_the_units(tmp_path):
    assert len(UNITS) == (GUIDE + SITE).count("```ini")
    for name, text in UNITS.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(re.sub(r"(?<=ExecStart=)(/opt/\S+|rpicam-vid)", "true", text))
    units = [tmp_path / name for name in UNITS if "/" not in name]
    done = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)
    assert done.returncode == 0 and str(tmp_path) not in done.stderr, done.stderr
