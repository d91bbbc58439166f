import os
import subprocess
import sys
from pathlib import Path

import pytest

PAIR = [str(Path(__file__).parent / "matchers" / "pinned" / f"frame-1{shot}.png") for shot in "ab"]


@pytest.mark.parametrize(
    "arguments",
    [["-m", "openveinnet", "compare", *PAIR], ["-c", f"import openveinnet; openveinnet.compare(*{PAIR})"]],
    ids=["command", "python"],
)
def test_using_a_model_leaves_the_home_folder_empty(arguments, tmp_path):
    """ONNX Runtime's telemetry keeps a device id and its queue there, unless it takes the machine for CI."""
    environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    subprocess.run([sys.executable, *arguments], env=environment | {"HOME": str(tmp_path)}, check=True)
    assert not list(tmp_path.rglob("*"))
