"""Run the built-in studies, shrunk, on synthetic sets: `python -m benchmarks.training.studies [NAME…]`."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from openveinnet import cli
from openveinnet.studies.definition.study import built_in_names
from openveinnet.synthetic import write_dataset

_ANY = ["images=4", "batch=4", "network.height=96", "network.width=96"]
_NARROW = ["stem_channels=[8,8,8]", "stage_channels=[8,8]", "embedding_size=8"]


def _shrunk(name: str) -> list[str]:
    settings = list(_ANY)
    if name.startswith("ablation"):
        settings += [f"network.{setting}" for setting in _NARROW]
        settings += [] if name == "ablation-units" else ["network.units=[1,1]"]
    return [f"--set={setting}" for setting in settings]


SHRUNK = {name: _shrunk(name) for name in built_in_names()}


def main(names: list[str], seeds: int) -> int:
    statuses = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for seed, name in enumerate(("fv-usm", "other")):
            write_dataset(folder / name, people=5, sessions=1, kind="crop", seed=seed)
        common = [f"--data={folder / name}" for name in ("fv-usm", "other")] + [f"--seeds={seeds}"]
        for name in names:
            start = time.perf_counter()
            options = [*common, *SHRUNK[name], "--test=fv-usm", f"--out={folder / name}"]
            statuses.append(cli.main(["study", name, *options]))
            print(f"{name}: exit status {statuses[-1]} after {time.perf_counter() - start:.0f} s\n")
    return max(statuses)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(SHRUNK), metavar="NAME")
    parser.add_argument("--seeds", type=int, default=1)
    sys.exit(main(**vars(parser.parse_args())))
