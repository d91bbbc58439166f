"""Kept machine code is used only while it is whole and current. Each start is a process of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from openveinnet.compute import compiling
from openveinnet.matchers.scoring import compiled_pairs

START = "from openveinnet.kernel import answer; print(answer(), sum(answer.stats.cache_hits.values()))"
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); "


@pytest.fixture
def package(tmp_path):
    """A stand-in for ours, whose kernel takes a number from a file that it imports only indirectly."""
    package = tmp_path / "openveinnet"
    (package / "compute").mkdir(parents=True)
    shutil.copy(compiling.__file__, package / "compute")
    for name, source in {
        "__init__": "",
        "numbers": "NUMBER = 1",
        "helpers": "from openveinnet import numbers\nNUMBER = numbers.NUMBER",
        "kernel": "from openveinnet.compute.compiling import compiled\n"
        "from openveinnet.helpers import NUMBER\n@compiled\ndef answer(): return NUMBER",
    }.items():
        (package / f"{name}.py").write_text(source)
    return package


def start(package: Path, before=""):
    """The answer, and whether its code came from the disk."""
    environment = os.environ | {"PYTHONPATH": str(package.parent), "NUMBA_CACHE_DIR": str(package / "kept")}
    return subprocess.check_output(
        [sys.executable, "-BPc", before + START], env=environment, text=True
    ).split()


@pytest.mark.slow
def test_empty_files_are_replaced_and_a_changed_import_is_compiled_again(package):
    assert start(package) == ["1", "0"]
    for suffix in "nbc", "nbi":
        (file,) = package.rglob(f"*.{suffix}")
        file.write_bytes(b"")
        assert start(package) == ["1", "0"]
    assert start(package) == ["1", "1"]
    (package / "numbers.py").write_text("NUMBER = 2")
    assert start(package) == ["2", "0"]


def test_the_stamp_of_the_real_search_changes_with_simd_alone(monkeypatch):
    kernel, stamp, read = Path(compiled_pairs.__file__), compiling._stamp.__wrapped__, Path.read_bytes
    before = stamp(kernel)
    monkeypatch.setattr(Path, "read_bytes", lambda file: read(file) + b"\n" * (file.name == "simd.py"))
    assert stamp(kernel) != before


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_stops_nothing(package):
    assert start(package, FULL_DISK) == ["1", "0"]
