"""Scripts read the statuses 0 and 1 as decisions."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from openveinnet import cli

PAIR = [str(Path(__file__).parents[1] / "matchers" / "pinned" / f"frame-1{shot}.png") for shot in "ab"]


@pytest.mark.parametrize("closed", [("stdout",), ("stdout", "stderr")])
def test_a_match_that_nobody_reads_is_not_no_match(closed):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [sys.executable, "-m", "openveinnet", "compare", *PAIR], **dict.fromkeys(closed, writer)
    )
    os.close(writer)
    assert done.returncode == 2


@pytest.mark.parametrize(
    ("module", "error"),
    [("typer", "MemoryError"), ("numpy", "MemoryError"), ("cv2", "ImportError('failed to map segment')")],
)
def test_a_library_that_cannot_be_loaded_is_not_no_match(module, error):
    code = f"""
import runpy, sys
class Short:
    def find_spec(self, name, *rest):
        if name == {module!r}:
            raise {error}
sys.meta_path.insert(0, Short())
runpy.run_module("openveinnet", run_name="__main__")
"""
    done = subprocess.run([sys.executable, "-c", code, "compare", *PAIR], capture_output=True, text=True)
    assert done.returncode in (2, 70) and "memory" in done.stderr.lower()


@pytest.mark.parametrize(
    ("error", "status", "said"),
    [
        (RuntimeError("can't start new thread"), 70, "new thread"),
        (EOFError("cut short"), 70, "cut short"),
        (SystemExit("gave up"), 2, "gave up"),
        (SystemExit(1), 2, "stopped early"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_no_error_ends_as_a_decision(error, status, said, monkeypatch, capsys):
    def fail(*arguments, **options):
        raise error

    monkeypatch.setattr("openveinnet.comparison.compare", fail)
    assert cli.main(["compare", *PAIR]) == status and said in capsys.readouterr().err


@pytest.mark.parametrize("command", ["compare", "explain"])
def test_json_gives_a_refusal_its_code(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Image.new("L", Image.open(PAIR[0]).size).save("black.png")
    line = [command, "black.png", PAIR[0], "--matcher", "v1"]
    assert cli.main(line) == 3 and not capsys.readouterr().out
    assert cli.main([*line, "--json"]) == 3
    answer = json.loads(capsys.readouterr().out)
    assert (answer["match"], answer["code"]) == (False, "too_dark") and "black.png" in answer["detail"]
