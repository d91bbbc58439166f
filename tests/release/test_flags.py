"""Flags do what their help says. Those of `serve` are in `test_serve.py`."""

import csv
import json
import shlex
import time
from importlib import metadata
from itertools import count
from pathlib import Path

import pytest
from PIL import Image

from openveinnet.cli import main
from tests.release.scenarios import GENUINE
from tests.release.stored import done, run


def test_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"openveinnet {metadata.version('openveinnet')}\n"


def test_demo_writes_its_report_to_out():
    assert main(["demo", "--out", "shown"]) == 0
    assert Path("shown/report.html").exists() and Path("shown/results.json").exists()


def test_synth_makes_as_many_fingers_sessions_and_captures_as_asked():
    done("synth --out new --kind crop --people 1 --fingers 3 --sessions 1 --captures 4")
    rows = list(csv.DictReader(Path("new/manifest.csv").read_text().splitlines()))
    assert [(row["finger"], row["session"]) for row in rows] == [(f, "1") for f in "123" for _ in range(4)]
    assert len(list(Path("new").rglob("*.png"))) == 12


def test_synth_takes_the_seed_for_the_sensor_unless_told():
    def picture(out, option):
        done(f"synth --out {out} --people 1 --fingers 1 --sessions 1 --captures 1 --seed 5 {option}")
        return Path(out, "0001_1/1_1.png").read_bytes()

    assert picture("usual", "") == picture("same", "--sensor 5") != picture("other", "--sensor 6")


def test_list_searches_names():
    assert [person["name"] for person in done("gallery list --search 指")["people"]] == ["José/指 2"]
    assert done("gallery list --search nobody")["people"] == []


def test_grant_gives_the_role_and_log_stops_at_its_limit():
    done("gallery grant manager --role admin")
    done("gallery grant porter")
    roles = {key["holder"]: key["role"] for key in done("gallery info")["access_keys"]}
    assert (roles["manager"], roles["porter"]) == ("admin", "reader")
    assert run("gallery grant guest --role owner")["status"] == 2
    [latest] = done("gallery log --limit 1")["events"]
    assert "porter" in latest["action"]


def test_bench_repeats_for_its_seconds(monkeypatch):
    """By a clock that goes on a second whenever it is read."""
    ticks = count()
    monkeypatch.setattr(time, "perf_counter", lambda: float(next(ticks)))
    spent = []
    for seconds in 0, 60:
        start = next(ticks)
        done(f"bench --matcher model --seconds {seconds}")
        spent.append(next(ticks) - start)
    assert spent[0] < 60 <= spent[1]
    assert run("bench --seconds -1")["status"] == 2


def test_explain_leaves_out_the_networks_rows():
    done(f"explain {GENUINE} --matcher model --out whole.png")
    done(f"explain {GENUINE} --matcher model --out short.png --no-network")
    with Image.open("whole.png") as whole, Image.open("short.png") as short:
        assert short.height < whole.height


@pytest.mark.parametrize(("flags", "given"), [("", False), ("--no-captures --no-tsne --pdf", True)])
def test_a_report_without_captures_and_tsne_and_with_pdf(flags, given):
    assert main(shlex.split(f"evaluate b/manifest.csv --matcher model --out report {flags}")) == 0
    page = Path("report/report.html").read_text("utf-8")
    assert ("_1.png" not in page) == given
    assert (not json.loads(Path("report/evaluation.json").read_bytes())["tsne"]) == given
    svg, pdf = ({path.stem for path in Path("report/plots").glob(f"*.{form}")} for form in ("svg", "pdf"))
    assert svg and pdf == (svg if given else set())
    assert all(path.read_bytes().startswith(b"%PDF") for path in Path("report/plots").glob("*.pdf"))
