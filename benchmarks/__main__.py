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


def line(name: str, plain: str, fast: str, ratio: str, target: str) -> None:
    print(f"{name:<48}{plain:>9}{fast:>9}{ratio:>8}   {target}".rstrip(), flush=True)


def verdict(figure: float, least: float | None, most: float | None, unit: str = "") -> str:
    if least is not None:
        return f"≥ {least:g}{unit}, {'met' if figure >= least else 'MISSED'}"
    return "" if most is None else f"≤ {most:g}{unit}, {'met' if figure <= most else 'MISSED'}"


def row(name: str, figure: float, *, least: float | None = None, most: float | None = None) -> None:
    line(name, "", f"{figure:.5f}" if figure <= 1 else f"{figure:.1f}", "", verdict(figure, least, most))


def race(name: str, plain: float, fast: float, least: float | None, *, rate: bool = False) -> None:
    """A ratio above 1 is in the product's favour."""
    ratio = fast / plain if rate else plain / fast
    line(name, f"{plain:.2f}", f"{fast:.2f}", f"{ratio:.2f}×", verdict(ratio, least, None, "×"))


def main() -> None:
    measure("memory compact --batch 2")  # compiles the kernels, which would count in the next peak
    line("", "Plain", "Product", "Ratio", "Target")
    for preset, batch in (("paper", 16), ("compact", 64)):
        paper = preset == "paper"
        one = measure(f"inference {preset}")
        race(f"{preset}, one image, exported (ms)", one["plain_ms"], one["fast_ms"], 4 if paper else None)
        for which in ("median", "lowest"):
            row(f"{preset}, {which} cosine with the plain embedding", one[f"{which}_cosine"], least=0.999)
        row(f"{preset}, opening the model (ms)", one["open_ms"])
        fast, plain = (measure(f"training {preset} --batch {batch} {form}") for form in ("", "--plain"))
        name = f"{preset}, training at batch {batch}"
        race(f"{name} (images/s)", plain["images_per_second"], fast["images_per_second"], 3, rate=True)
        race(f"{name}, peak (GB)", plain["peak_gb"], fast["peak_gb"], 2 if paper else None)
    row("paper, training at batch 128, peak (GB)", measure("memory paper --batch 128")["peak_gb"], most=16)
    row("shipped model, 665×250 PNG to template (ms)", measure("template")["ms"], most=10)
    row("openveinnet --help (ms)", 1000 * median_seconds(lambda: run("openveinnet", "--help"), 2), most=300)
    print("\nTarget: ≤ 30 s, ≤ 2 GB, EER within 0.001 points of exact", flush=True)
    print(run("benchmarks.evaluation.protocols", "--check"), end="")
    print("\n" + run("benchmarks.galleries.search"), end="")
    print("\n" + run("benchmarks.release"), end="")


if __name__ == "__main__":
    main()
