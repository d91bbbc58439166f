import csv

from openveinnet.cli import main


def synth(out, options):
    assert main(["synth", "--out", str(out), "--people", "1", "--sessions", "1", *options.split()]) == 0
    return out


def test_there_are_as_many_fingers_sessions_and_captures_as_asked(tmp_path):
    out = synth(tmp_path / "new", "--kind crop --fingers 3 --captures 4")
    rows = list(csv.DictReader((out / "manifest.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["finger"], row["session"]) for row in rows] == [(f, "1") for f in "123" for _ in range(4)]
    assert len(list(out.rglob("*.png"))) == 12


def test_the_seed_is_also_the_sensors_unless_that_is_given(tmp_path):
    def picture(name, option):
        out = synth(tmp_path / name, f"--fingers 1 --captures 1 --seed 5 {option}")
        return (out / "0001_1/1_1.png").read_bytes()

    assert picture("usual", "") == picture("same", "--sensor 5") != picture("other", "--sensor 6")
