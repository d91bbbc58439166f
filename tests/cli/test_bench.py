import time
from itertools import count

import pytest

from openveinnet.cli import main


@pytest.mark.slow
def test_bench_repeats_for_its_seconds(monkeypatch):
    """The clock here goes on by a second whenever it is read."""
    ticks = count()
    monkeypatch.setattr(time, "perf_counter", lambda: float(next(ticks)))
    spent = []
    for seconds in 0, 60:
        start = next(ticks)
        assert main(["bench", "--matcher", "mcp", "--seconds", str(seconds)]) == 0
        spent.append(next(ticks) - start)
    assert spent[0] < 60 <= spent[1]
    assert main(["bench", "--seconds", "-1"]) == 2
