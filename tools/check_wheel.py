"""Build the wheel into dist/, install it outside the checkout, and use it as a stranger would: `make wheel`.

Needs the standard library alone, and an index to install from.
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MAX_MEGABYTES = 900

_NEED_AN_EXTRA = {
    "train fingers --out run": "train",
    "study intra --data fingers --out study": "train",
    "study intra --data fingers --out study --only mcp --scheduler {address}": "cluster",
    "serve --port 0": "serve",
    "gallery list --gallery postgresql://{address}/none": "postgres",
}


class Installation:
    """A virtual environment, and beside it a folder to work in that also takes the gallery's key."""

    def __init__(self, folder: Path) -> None:
        self.home, self.work = folder / "venv", folder / "work"
        self._programs = self.home / ("Scripts" if os.name == "nt" else "bin")
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "OPENVEINNET_"))}
        self._variables = inherited | {"XDG_CONFIG_HOME": str(self.work / "config")}
        self.work.mkdir(parents=True)

    def create(self) -> None:
        venv.create(self.home, with_pip=True, symlinks=os.name != "nt")

    def megabytes(self) -> float:
        return sum(path.lstat().st_size for path in self.home.rglob("*")) / 1e6

    def run(self, program: str, *arguments: str | Path, status: int = 0) -> subprocess.CompletedProcess[str]:
        command = [str(part) for part in (self._programs / program, *arguments)]
        done = subprocess.run(command, cwd=self.work, env=self._variables, capture_output=True, text=True)
        if done.returncode != status:
            sys.exit(f"{' '.join(command)} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
        return done

    def pip(self, *arguments: str | Path) -> str:
        return self.run("python", "-m", "pip", "--disable-pip-version-check", *arguments).stdout


def build(installation: Installation) -> Path:
    """A wheel that holds every file of the package, and no other."""
    installation.pip("wheel", "--no-deps", "--wheel-dir", installation.work, ROOT)
    (wheel,) = installation.work.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    files = (path for path in (ROOT / "src").rglob("[!.]*") if path.is_file())
    wanted = {path.relative_to(ROOT / "src").as_posix() for path in files if "__pycache__" not in path.parts}
    if packed != wanted:
        sys.exit(f"the wheel and src/ differ in {', '.join(sorted(packed ^ wanted))}")
    (ROOT / "dist").mkdir(exist_ok=True)
    return Path(shutil.copy(wheel, ROOT / "dist"))


def check_size(installation: Installation) -> None:
    if "torch" in {package["name"] for package in json.loads(installation.pip("list", "--format=json"))}:
        sys.exit("the base install brings PyTorch")
    megabytes = installation.megabytes()
    print(f"The environment takes {megabytes:.0f} MB.")
    if megabytes > MAX_MEGABYTES:
        sys.exit(f"that is above the limit of {MAX_MEGABYTES} MB")


def check_commands(installation: Installation) -> None:
    for line, status in {
        "synth --out fingers --people 6 --fingers 1 --captures 1": 0,
        "compare fingers/0001_1/1_1.png fingers/0001_1/2_1.png": 0,
        "evaluate fingers --out results": 0,
        "compare fingers/0001_1/1_1.png fingers/0001_1/2_1.png --matcher mcp": 0,
        "compare fingers/0001_1/1_1.png fingers/0001_1/2_1.png --matcher v1": 0,
        "enroll Ann fingers/0001_1/1_1.png": 0,
        "verify Ann fingers/0001_1/2_1.png": 0,
        "verify Ann fingers/0002_1/2_1.png": 1,
        "gallery time-zone Europe/Paris": 0,
        "watch fingers/0001_1": 0,
    }.items():
        done = installation.run("openveinnet", *line.split(), status=status)
        if "Traceback" in done.stderr:  # Python's own status for a crash is 1 too
            sys.exit(done.stderr)
        print(f"openveinnet {line}: status {status}")


def check_extras(installation: Installation) -> None:
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for line, extra in _NEED_AN_EXTRA.items():
            words = line.format(address=f"127.0.0.1:{closed.getsockname()[1]}").split()
            message = installation.run("openveinnet", *words, status=2).stderr
            if f"openveinnet[{extra}]" not in message:
                sys.exit(f"`{line}` does not name the extra {extra}: {message}")
    print("Commands that need an extra name it.")


def main(source: str | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        installation = Installation(Path(scratch))
        installation.create()
        installation.pip("install", source or build(installation))
        check_size(installation)
        check_commands(installation)
        check_extras(installation)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", help="install this instead, such as git+file:///path/to/clone")
    main(**vars(parser.parse_args()))
