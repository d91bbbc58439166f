import os
import signal
import socket
import subprocess
import sys
import time

import pytest

from openveinnet.cli import main
from openveinnet.studies.runner import workers
from tests.studies.test_own_methods import EXAMPLE

# Each of these notes its calls in the run's folder, and misbehaves in the first.
FAULTS = """
import os, signal, time

def calls(folder):
    with (folder / "calls").open("a") as file:
        print(os.getpid(), file=file)
    return len((folder / "calls").read_text().split())

def sound(datasets, seed, folder):
    print("chatter", calls(folder))
    return Thumbnails()

def raises(datasets, seed, folder):
    return 1 / (calls(folder) - 1) and Thumbnails()

def crashes(datasets, seed, folder):
    if calls(folder) == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    return Thumbnails()

def kills_the_study(datasets, seed, folder):
    if calls(folder) == 1:
        os.kill(os.getppid(), signal.SIGKILL)
        time.sleep(60)
    return Thumbnails()
"""

needs_signals = pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")


@pytest.fixture
def faulty(tmp_path):
    (tmp_path / "mine.py").write_text(EXAMPLE + FAULTS, "utf-8")
    return lambda *names: "test = 'a'\n" + "\n".join(f"method.{n}.source = 'mine.py:{n}'" for n in names)


def calls(tmp_path):
    return {
        path.parent.name.split("_")[0]: path.read_text().split() for path in tmp_path.glob("out/runs/*/calls")
    }


@needs_signals
@pytest.mark.slow
def test_a_study_outlives_an_error_and_a_crash_and_tries_them_again(study, faulty, tmp_path, request):
    text = faulty("raises", "crashes", "sound") + "\nmethods = ['wld']"
    found = study(text, status=2)
    assert [str(run["error"]).split(":")[0] for run in found["runs"]] == [
        "None", "ZeroDivisionError", "BrokenProcessPool", "None",
    ]  # fmt: skip
    out = tmp_path / "out"
    assert "in raises" in (out / found["runs"][1]["folder"] / "error.txt").read_text()
    assert "Incomplete: 2 of 4" in (out / "tables.md").read_text("utf-8")
    assert "Against wld" in (out / "report.html").read_text("utf-8")

    request.getfixturevalue("in_process")
    assert study(text)["failed"] == 0
    assert {name: len(pids) for name, pids in calls(tmp_path).items()} == {
        "raises": 2,
        "crashes": 2,
        "sound": 1,
    }
    assert not list(out.glob("runs/*/error.txt"))


@needs_signals
@pytest.mark.slow
def test_a_killed_study_takes_its_worker_along_and_goes_on(study, arguments, faulty, tmp_path, in_process):
    text = faulty("sound", "kills_the_study")
    start = time.monotonic()
    # Its pipes close only when the worker has ended too.
    killed = subprocess.run([sys.executable, "-m", "openveinnet", *arguments(text)], capture_output=True)
    assert killed.returncode == -signal.SIGKILL and time.monotonic() - start < 60
    assert b"Runs to do: 2 of 2" in killed.stderr and killed.stdout == b""
    assert study(text)["failed"] == 0
    assert {name: len(pids) for name, pids in calls(tmp_path).items()} == {"sound": 1, "kills-the-study": 2}


@needs_signals
@pytest.mark.slow
def test_a_cluster_finishes_the_run_of_a_killed_worker(study, faulty, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("openveinnet.studies.tables.publishing.write_comparison", lambda *_, **__: None)
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        found = study(faulty("crashes", "sound"), f"--scheduler={cluster.scheduler_address}")
    assert found["failed"] == 0
    first, second = calls(tmp_path)["crashes"]
    assert len({first, second, str(os.getpid())}) == 3


def test_a_scheduler_that_does_not_answer_gets_one_line(arguments, monkeypatch, capsys):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert main(arguments("methods = ['mcp']", f"--scheduler=127.0.0.1:{closed.getsockname()[1]}")) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "cannot reach a Dask scheduler" in line


@pytest.mark.slow
def test_a_worker_that_lacks_the_data_or_an_extra_is_left_out(
    study, arguments, faulty, tmp_path, monkeypatch, caplog, capsys
):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("openveinnet.studies.tables.publishing.write_comparison", lambda *_, **__: None)

    def lose_the_data():
        from openveinnet.studies.plan import splits

        splits.load_dataset = lambda path, load=splits.load_dataset, **_: load(path / "unmounted")

    def lose_the_extra():
        sys.modules["torch"] = None

    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        blind, sound = client.nthreads()
        client.run(lose_the_data, workers=[blind])
        client.run(lose_the_extra)
        address = f"--scheduler={cluster.scheduler_address}"
        assert study(faulty("sound"), address, "--seeds=3")["failed"] == 0
        assert f"leaving out the worker {blind}: no such folder" in caplog.text
        assert f"leaving out the worker {sound}" not in caplog.text
        assert main(arguments("methods = ['compact']", address)) == 2
    assert "openveinnet[train]" in capsys.readouterr().err.splitlines()[-1]
