"""The product beside the method's plain form and the latest release: `make bench`, on an idle machine."""

import json
import subprocess
import sys

from openveinnet.evaluation.cost import median_seconds


def run(*arguments: str) -> str:
    return subprocess.run(
        [sys.executable, "-m", *arguments], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def measure(arguments: str) -> dict[str, float]:
    return json.loads(run("benchmarks.training.networks", *arguments.split()))


def line(name: str, plain: str, fast: str, ratio: str = "") -> None:
    print(f"{name:<48}{plain:>9}{fast:>9}{ratio:>8}".rstrip(), flush=True)


def row(name: str, figure: float) -> None:
    line(name, "", f"{figure:.5f}" if figure <= 1 else f"{figure:.1f}")


def race(name: str, plain: float, fast: float, *, rate: bool = False) -> None:
    """A ratio above 1 is in the product's favour."""
    line(name, f"{plain:.2f}", f"{fast:.2f}", f"{fast / plain if rate else plain / fast:.2f}×")


def main() -> None:
    measure("memory compact --batch 2")  # compiles the kernels, which would count in the next peak
    line("", "Plain", "Product", "Ratio")
    for preset, batch in (("paper", 16), ("compact", 64)):
        one = measure(f"inference {preset}")
        race(f"{preset}, one image, exported (ms)", one["plain_ms"], one["fast_ms"])
        for which in ("median", "lowest"):
            row(f"{preset}, {which} cosine with the plain embedding", one[f"{which}_cosine"])
        row(f"{preset}, opening the model (ms)", one["open_ms"])
        fast, plain = (measure(f"training {preset} --batch {batch} {form}") for form in ("", "--plain"))
        name = f"{preset}, training at batch {batch}"
        race(f"{name} (images/s)", plain["images_per_second"], fast["images_per_second"], rate=True)
        race(f"{name}, peak (GB)", plain["peak_gb"], fast["peak_gb"])
    row("paper, training at batch 128, peak (GB)", measure("memory paper --batch 128")["peak_gb"])
    row("shipped model, 665×250 PNG to template (ms)", measure("template")["ms"])
    row("openveinnet --help (ms)", 1000 * median_seconds(lambda: run("openveinnet", "--help"), 2))
    for benchmark in "evaluation.protocols --check", "galleries.search", "release":
        print("\n" + run(*f"benchmarks.{benchmark}".split()), end="", flush=True)


if __name__ == "__main__":
    main()
