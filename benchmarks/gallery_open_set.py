"""Enrol half of a dataset's people and search for all: `python -m benchmarks.gallery_open_set SET...`."""

import argparse
from contextlib import suppress
from pathlib import Path

from benchmarks.gallery_common import figure, first_and_others, scratch_folder
from openveinnet import CaptureRefusedError, Gallery, InputError, load_dataset
from openveinnet.datasets import Capture, Dataset


def measure(dataset: Dataset, gallery: Gallery, every: int) -> None:
    """With default settings, one capture a call. Whatever is refused counts against the product."""
    members = set(dataset.people[: len(dataset.people) // 2])
    references, mated = first_and_others(dataset.subset(c for c in dataset.captures if c.person in members))
    enrolled = 0
    for reference in references.values():
        try:
            enrolled += gallery.enroll(reference.person, reference.path, reference.finger).added
        except (InputError, CaptureRefusedError) as error:
            print(f"  not enrolled: {reference.finger}: {error}")

    def found(probe: Capture) -> str | None:
        with suppress(CaptureRefusedError):
            return gallery.identify(probe.path).name
        return None

    right = [found(probe) == probe.person for probe in mated[::every]]
    strangers = [capture for capture in dataset.captures if capture.person not in members]
    accepted = [found(probe) is not None for probe in strangers[::every]]
    figure(f"{dataset.name}: fingers enrolled", f"{enrolled} of {len(references)}")
    figure(f"  identified rightly, of {len(right)}", f"{sum(right) / len(right):.1%}", "≥ 90%")
    figure(f"  strangers accepted, of {len(accepted)}", f"{sum(accepted) / len(accepted):.2%}", "≤ 2%")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+", type=Path)
    parser.add_argument("--every", type=int, default=1, help="search with only every so-manieth capture")
    parser.add_argument("--matcher", default="default")
    options = parser.parse_args()
    for path in options.datasets:
        with scratch_folder() as folder, Gallery(folder / "g.db", create=True, matcher=options.matcher) as g:
            measure(load_dataset(path), g, options.every)


if __name__ == "__main__":
    main()
