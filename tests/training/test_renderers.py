import os
import subprocess
import sys

import pytest

SCRIPT = """
import os, signal
from openveinnet.synthetic.renderers import Renderers

class Batches:
    def render(self, number):
        if number:
            os.open("pipe", os.O_RDWR)
        return os.getpid()

renderers = Renderers(Batches(), 2)
own, worker = renderers.render([0, 0])
for number in signal.SIGINT, signal.SIGTERM:
    os.kill(worker, number)
print(own != worker, renderers.render([0, 1]) == [own, worker], flush=True)
input()
"""


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
def test_a_script_needs_no_guard_and_its_worker_outlasts_ctrl_c_but_not_its_parent(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    os.mkfifo(tmp_path / "pipe")
    with subprocess.Popen(
        [sys.executable, "script.py"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=tmp_path
    ) as parent:
        assert parent.stdout.readline() == b"True True\n"
        with (tmp_path / "pipe").open("rb") as held_by_the_worker:
            parent.kill()
            assert held_by_the_worker.read() == b""
