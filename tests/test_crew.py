import math
import operator
import os
import signal
import subprocess
import sys
from functools import partial

import pytest

from openveinnet.crew import Crew

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends signals")


def test_each_item_has_a_process_that_stays_and_ends_with_the_crew():
    crew = Crew(operator.call)
    own, *helpers = crew.map([os.getpid] * 3)
    assert own == os.getpid() and len({own, *helpers}) == 3
    assert crew.map([os.getpid] * 2) == [own, helpers[0]]
    del crew
    for helper in helpers:
        with pytest.raises(ProcessLookupError):
            os.kill(helper, 0)


def test_what_a_helper_prints_is_no_answer(tmp_path, monkeypatch, caplog):
    (tmp_path / "sitecustomize.py").write_text("print('Using site config', flush=True)")
    monkeypatch.syspath_prepend(tmp_path)
    assert Crew(operator.call).map([int, partial(os.write, 1, b"Loading")]) == [0, 7] and not caplog.text


def test_a_lost_helper_costs_no_result(caplog):
    crew = Crew(operator.call)
    os.kill(crew.map([os.getpid] * 3)[1], signal.SIGKILL)
    for base in 2, 3:
        assert crew.map([partial(pow, base, n) for n in range(3)]) == [1, base, base**2]
    assert caplog.text.count("goes on alone") == 1


@pytest.mark.parametrize("items", [[-1, 4], [4, -1]])
def test_a_fault_of_the_job_is_raised_and_leaves_no_old_answer(items):
    crew = Crew(math.sqrt)
    with pytest.raises(ValueError, match=r"domain|nonnegative"):
        crew.map(items)
    assert crew.map([9, 16]) == [3, 4]


def test_a_script_needs_no_guard_and_its_helpers_end_when_it_is_killed(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import functools, operator, os\n"
        "from openveinnet.crew import Crew\n"
        "crew = Crew(operator.call)\n"
        "print(crew.map([int, functools.partial(os.open, 'pipe', os.O_RDWR)])[0], flush=True)\n"
        "input()\n"
    )
    os.mkfifo(tmp_path / "pipe")
    with subprocess.Popen(
        [sys.executable, script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=tmp_path
    ) as parent:
        assert parent.stdout.readline() == b"0\n"
        with (tmp_path / "pipe").open("rb") as held_by_the_helper:
            parent.kill()
            assert held_by_the_helper.read() == parent.stdout.read() == b""
