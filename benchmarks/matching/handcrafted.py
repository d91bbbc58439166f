"""Time the handcrafted matchers: `python -m benchmarks.matching.handcrafted [--data VERA]`."""

import argparse
import json
import subprocess
import sys
import time

from openveinnet.evaluation.cost import matcher_cost
from openveinnet.matchers import HANDCRAFTED, load_matcher


def main(data: str | None, seconds: float) -> None:
    for name in "mcp", "rlt", "wld":
        cost = matcher_cost(load_matcher(name), seconds)
        print(
            f"{name}: {cost.latency_ms:.1f} ms from a 665×250 frame to its template, "
            f"{1000 / cost.pairs_per_second:.3f} ms a pair"
        )
    for name in HANDCRAFTED if data else ():
        command = [sys.executable, "-m", "openveinnet", "evaluate", data, "--matcher", name, "--json"]
        start = time.perf_counter()
        full = json.loads(subprocess.check_output(command))["protocols"]["full"]
        print(
            f"{name}: EER {full['eer']:.2%}, TAR at FAR 0.1% {full['tar_at_far']['0.001'] or 0:.1%}, "
            f"in {time.perf_counter() - start:.1f} s"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="also evaluate every handcrafted matcher on this dataset")
    parser.add_argument("--seconds", type=float, default=2.0, help="how long to repeat each timing")
    main(**vars(parser.parse_args()))
