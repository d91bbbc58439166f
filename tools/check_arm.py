"""Run `compare`, `enroll` and `watch` on emulated 64-bit Arm, and check them against this machine.

python tools/check_arm.py FOLDER

Needs Debian with qemu-user-static, and this project installed. Debian's Arm Python and PyPI's Arm wheels are
unpacked into FOLDER, which takes under 1 GB and serves later runs too. Nothing is installed on the machine.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zlib
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from openveinnet.live.rehearsal import Rehearsal

ROOT = Path(__file__).resolve().parents[1]
QEMU = "qemu-aarch64-static"
DEBIAN, PYTHON, GLIBC = "bookworm", "3.11", 36
TOLERANCE = 1e-4

_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
_PACKAGES = "python3", "libstdc++6", "libgomp1"
# ONNX Runtime reads /proc/cpuinfo, and QEMU would show it this machine's. This is a Raspberry Pi 4's core.
_CORE = """processor\t: {}
Features\t: fp asimd evtstrm crc32 cpuid
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd08
CPU revision\t: 3

"""
# Emulation is far slower than any real processor, so the door gets more than its 3 s for a decision.
_PATIENT_MAIN = """
import sys
from openveinnet.__main__ import main
from openveinnet.live import door
door.DEADLINE_SECONDS = 1800
sys.exit(main())
"""


@dataclass(frozen=True)
class Machine:
    name: str
    python: tuple[str | Path, ...]
    variables: dict[str, str | Path]
    work: Path

    def run(self, line: str) -> str:
        """A command's output. Status 1 only says that two fingers differ."""
        print(f"{self.name}: openveinnet {line}", flush=True)
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "OPENVEINNET_"))}
        done = subprocess.run(
            [*self.python, "-c", _PATIENT_MAIN, *line.split()],
            cwd=self.work,
            env=inherited | self.variables | {"XDG_CONFIG_HOME": self.work / "config"},
            capture_output=True,
            text=True,
        )
        if done.returncode not in (0, 1) or not done.stdout:
            sys.exit(f"it ended with {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout


def unpack_debian(root: Path, scratch: Path) -> None:
    """APT gets lists and a cache of its own, so the machine's are left alone."""
    (scratch / "sources.list").write_text(
        f"deb [signed-by={_KEYRING}] http://deb.debian.org/debian {DEBIAN} main\n"
    )
    (scratch / "status").touch()
    for folder in "lists", "archives":
        (scratch / folder / "partial").mkdir(parents=True)
    settings = {
        "APT::Architecture": "arm64",
        "APT::Architectures": "arm64",
        "Dir::Etc::SourceList": scratch / "sources.list",
        "Dir::Etc::SourceParts": "-",
        "Dir::State": scratch,
        "Dir::State::status": scratch / "status",
        "Dir::Cache": scratch,
    }
    apt = ["apt-get", "-qq", *(f"--option={name}={value}" for name, value in settings.items())]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "install", "--download-only", "--no-install-recommends", *_PACKAGES], check=True)
    for package in (scratch / "archives").glob("*.deb"):
        subprocess.run(["dpkg-deb", "--extract", package, root], check=True)
    (root / "proc").mkdir(exist_ok=True)
    (root / "proc/cpuinfo").write_text("".join(map(_CORE.format, range(os.cpu_count() or 1))))


def unpack_wheels(folder: Path, needed: list[str]) -> None:
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, GLIBC + 1))]
    options = [f"--platform={tag}_aarch64" for tag in tags]
    options += [f"--python-version={PYTHON}", "--only-binary=:all:", "--no-compile", f"--target={folder}"]
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *options, *needed], check=True)


def emulated(folder: Path, work: Path) -> Machine:
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    root, wheels = folder / "root", folder / f"wheels-{zlib.crc32(str(needed).encode()):08x}"
    if not (root / "proc/cpuinfo").exists():
        with tempfile.TemporaryDirectory() as scratch:
            unpack_debian(root, Path(scratch))
    if not wheels.exists():
        unpack_wheels(wheels, needed)
    python = QEMU, "-cpu", "cortex-a72", "-L", root, root / f"usr/bin/python{PYTHON}", "-S"
    places = {"PYTHONHOME": root / "usr", "NUMBA_CACHE_DIR": folder / "compiled"}
    return Machine("Arm", python, {**places, "PYTHONPATH": f"{ROOT / 'src'}:{wheels}"}, work)


def film(folder: Path, *captures: Path) -> None:
    """Frames in which each finger slides in, rests and leaves."""
    folder.mkdir()
    pictures = [np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)) for path in captures]
    scene = Rehearsal(np.zeros_like(pictures[0]), tremble=0, noise=1)
    for number, frame in enumerate(frame for picture in pictures for _, frame in scene.frames(picture)):
        cv2.imwrite(str(folder / f"{number}.png"), frame)


def check_scores(here: Machine, arm: Machine) -> None:
    for other in "0001_1", "0002_1":
        line = f"compare fingers/0001_1/1_1.png fingers/{other}/2_1.png --json"
        ours, theirs = (json.loads(machine.run(line))["score"] for machine in (here, arm))
        print(f"  {ours:.7f} here and {theirs:.7f} on Arm, which differ by {abs(ours - theirs):.1e}")
        if abs(ours - theirs) > TOLERANCE:
            sys.exit(f"that is more than {TOLERANCE}")


def check_door(here: Machine, arm: Machine) -> None:
    """One finger is enrolled on each machine, as an Arm door must also read an x86 server's templates."""
    here.run("enroll ada fingers/0001_1/1_1.png fingers/0001_1/1_2.png")
    arm.run("enroll ben fingers/0002_1/1_1.png fingers/0002_1/1_2.png")
    film(here.work / "frames", *(here.work / f"fingers/000{person}_1/2_1.png" for person in (1, 2, 3)))
    for machine in here, arm:
        decisions = machine.run("watch frames").splitlines()
        print(f"  {', '.join(decisions)}")
        if decisions != ["match: ada", "match: ben", "unknown"]:
            sys.exit("the door should have let in ada and ben, and not the stranger")


def main(folder: Path) -> None:
    if not shutil.which(QEMU):
        sys.exit("install qemu-user-static first")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        arm = emulated(folder.resolve(), Path(work))
        here = Machine("Here", (sys.executable,), {"PYTHONPATH": ROOT / "src"}, Path(work))
        here.run("synth --out fingers --people 3 --fingers 1 --captures 2")
        check_scores(here, arm)
        check_door(here, arm)
    print("Arm agrees with this machine.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the Arm system is unpacked and kept")
    main(parser.parse_args().folder)
