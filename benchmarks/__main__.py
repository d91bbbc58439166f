"""The product beside the plain transcription of the method: `make bench`. Run it on an idle machine."""

import json
import subprocess
import sys

from openveinnet.evaluation.cost import median_seconds


def run(*arguments: str) -> str:
    return subprocess.run(
        [sys.executable, "-m", *arguments], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def measure(arguments: str) -> dict[str, float]:
    return json.loads(run("benchmarks.networks", *arguments.split()))


def line(name: str, plain: str, fast: str, ratio: str, target: str) -> None:
    print(f"{name:<48}{plain:>9}{fast:>9}{ratio:>8}   {target}".rstrip(), flush=True)


def row(name: str, fast: float, target: str = "", plain: float | None = None, *, rate: bool = False) -> None:
    """A ratio above 1 is in the product's favour."""
    if plain is None:
        line(name, "", f"{fast:.5g}" if fast < 1 else f"{fast:.1f}", "", target)
    else:
        line(name, f"{plain:.2f}", f"{fast:.2f}", f"{fast / plain if rate else plain / fast:.2f}×", target)


def main() -> None:
    line("", "Plain", "Product", "Ratio", "Target")
    for preset, batch in (("paper", 16), ("compact", 64)):
        paper = preset == "paper"
        one = measure(f"inference {preset}")
        row(f"{preset}, one image, exported (ms)", one["fast_ms"], "≥ 4×" * paper, one["plain_ms"])
        row(f"{preset}, cosine with the plain embedding", one["cosine"], "≥ 0.999")
        row(f"{preset}, opening the model (ms)", one["open_ms"])
        row(f"{preset}, 665×250 PNG to template (ms)", one["png_ms"], "" if paper else "≤ 10")
        fast, plain = (measure(f"training {preset} --batch {batch} {form}") for form in ("", "--plain"))
        name = f"{preset}, training at batch {batch}"
        row(f"{name} (images/s)", fast["images_per_second"], "≥ 3×", plain["images_per_second"], rate=True)
        row(f"{name}, peak (GB)", fast["peak_gb"], "≥ 2×" * paper, plain["peak_gb"])
    row("paper, training at batch 128, peak (GB)", measure("memory paper --batch 128")["peak_gb"], "≤ 16")
    row("openveinnet --help (ms)", 1000 * median_seconds(lambda: run("openveinnet", "--help"), 2), "≤ 300")
    print("\nTarget: ≤ 30 s, ≤ 2 GB, EER within 0.001 points of exact", flush=True)
    print(run("benchmarks.protocols", "--check"), end="")


if __name__ == "__main__":
    main()
