"""Work out a folder's layout from the names in it."""

import logging
import os
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from openveinnet.datasets.dataset import Capture, Dataset, natural
from openveinnet.datasets.files import find_images, is_image, is_picture
from openveinnet.datasets.published import LAYOUTS, Entry, recognise
from openveinnet.support.errors import InputError

PARTS = ("train", "test")
_DERIVED = {"processed", "mask", "masks"}  # folders in which PolyU repeats its originals' names
_SIDE = r"(?:left|right|l|r|hand|finger|[\W_])*"
_FINGER = re.compile(f"{_SIDE}(?:thumb|index|fore|middle|ring|little|pinky){_SIDE}", re.IGNORECASE)
_WHAT_WORKS = (
    "give one folder per finger (FINGER/*.png or PERSON/left index/*.png), "
    "prepared folders (SEED/{train,test}/FINGER/*.png), "
    f"a CSV manifest (path, person, finger, session), or one of {', '.join(LAYOUTS)} as downloaded"
)

log = logging.getLogger(__name__)


def read_folder(root: Path, prefer_crops: bool) -> Dataset:
    """The dataset under the absolute path `root`."""
    return read_layout(root, find_images(root, is_picture), prefer_crops)


def read_layout(root: Path, pictures: list[Path], prefer_crops: bool) -> Dataset:
    images = [picture for picture in pictures if is_image(picture.name)]
    unreadable = [picture for picture in pictures if not is_image(picture.name)]
    if unreadable and not images:
        raise InputError(
            f"found no images in {root} that can be read; save {unreadable[0]} and the like as PNG"
        )
    dataset = _layout(root, images, prefer_crops)
    if unreadable:
        log.warning(
            "leaving out files in a format that is not read: %d, such as %s", len(unreadable), unreadable[0]
        )
    return replace(dataset, left_out=(*dataset.left_out, *unreadable)) if unreadable else dataset


def _layout(root: Path, images: list[Path], prefer_crops: bool) -> Dataset:
    if not images:
        raise InputError(f"found no images in {root}; {_WHAT_WORKS}")
    entries = {image: entry for image in images if (entry := recognise(image))}
    if 2 * len(entries) > len(images):
        strays = [image for image in images if image not in entries]
        if _is_prepared(root, list(entries)) and _one_finger_a_folder(entries):
            return _without(strays, _prepared(root, list(entries), entries))
        return _without(strays, _published(root, entries, prefer_crops))

    # Pictures that lie beside the fingers' folders, such as a figure, are no captures.
    depth = max(len(image.parts) for image in images)
    captures = [image for image in images if len(image.parts) == depth]
    strays = [image for image in images if len(image.parts) < depth]
    levels = depth - len(root.parts)
    if levels >= 3 and _holds_people(captures):
        return _people(root, captures, strays)
    if len(strays) < len(captures) and all(captures[0].is_relative_to(stray.parent) for stray in strays):
        if _is_prepared(root, captures):
            return _without(strays, _prepared(root, captures, {}))
        if levels >= 2 and len({image.parents[1] for image in captures}) == 1:
            if os.path.isfile(root / "manifest.csv"):  # noqa: PTH113  (Path's raises for a long name)
                log.info(
                    "each folder counts as a person; for people and sessions, give %s", root / "manifest.csv"
                )
            labelled = (Capture(image, image.parent.name, image.parent.name) for image in captures)
            return _without(strays, Dataset(root.name, "folders", tuple(labelled), folder=root))
    examples = " and ".join(dict.fromkeys(str(image.relative_to(root)) for image in (images[0], images[-1])))
    raise InputError(
        f"unknown layout in {root}: found {len(images)} images such as {examples}; {_WHAT_WORKS}"
    )


def _published(root: Path, entries: dict[Path, Entry], prefer_crops: bool) -> Dataset:
    layouts = sorted({entry.layout for entry in entries.values()})
    if len(layouts) > 1:
        raise InputError(f"{root} holds several datasets ({', '.join(layouts)}); give the folder of one")
    remoteness = {path: sum(step.lower() in _DERIVED for step in path.parts) for path in entries}
    original = min(remoteness.values())
    entries = {path: entry for path, entry in entries.items() if remoteness[path] == original}
    real = {path: entry for path, entry in entries.items() if not entry.is_fake}
    if not real:
        raise InputError(f"{root} holds only printed fakes (pa); give the folder of real captures (bf)")

    # Frames and crops show the same captures, so only one form is used: the more complete, or else frames.
    forms = Counter(entry.is_crop for entry in real.values())
    use_crops = forms[True] > (0 if prefer_crops else forms[False])
    chosen: dict[Entry, Path] = {}
    for path, entry in entries.items():
        if entry.is_crop == use_crops and chosen.setdefault(entry, path) != path and not entry.is_fake:
            raise InputError(f"{chosen[entry]} and {path} are the same capture; give a folder with one copy")
    found = {
        entry: Capture(path, entry.person, entry.finger, entry.session) for entry, path in chosen.items()
    }
    sexes = {path: entry.sex.upper() for entry, path in chosen.items() if entry.sex}
    return Dataset(
        root.name,
        layouts[0],
        tuple(capture for entry, capture in found.items() if not entry.is_fake),
        fakes=tuple(capture for entry, capture in found.items() if entry.is_fake),
        columns={"sex": sexes} if sexes else {},
        folder=root,
    )


def _holds_people(captures: list[Path]) -> bool:
    """Whether most inner folders name a finger. Other pairs of levels may be sessions or teams."""
    folders = {image.parent for image in captures}
    named = [folder for folder in folders if _FINGER.fullmatch(folder.name)]
    return 2 * len(named) > len(folders) and len({folder.parents[1] for folder in folders}) == 1


def _people(root: Path, captures: list[Path], higher: list[Path]) -> Dataset:
    """PERSON/FINGER/*.png. Someone with one finger may have its captures in their own folder."""
    found = [Capture(i, i.parents[1].name, f"{i.parents[1].name}/{i.parent.name}") for i in captures]
    folders, strays = {image.parents[1] for image in captures}, []
    for image in higher:
        if image.parents[1] == captures[0].parents[2] and image.parent not in folders:
            found.append(Capture(image, image.parent.name, image.parent.name))
        else:
            strays.append(image)
    return _without(strays, Dataset(root.name, "people", tuple(found), folder=root))


def _is_prepared(root: Path, images: list[Path]) -> bool:
    return all(
        len(image.parts) - len(root.parts) >= 3 and image.parents[1].name.lower() in PARTS for image in images
    )


def _one_finger_a_folder(entries: dict[Path, Entry]) -> bool:
    folders = {(path.parents[2], path.parent.name, entry.finger) for path, entry in entries.items()}
    return len(folders) == len({(seed, name) for seed, name, _ in folders})


def _prepared(root: Path, images: list[Path], entries: dict[Path, Entry]) -> Dataset:
    """Files that kept their published names, in `entries`, also tell their person and session."""
    seeds = sorted({image.parents[2] for image in images}, key=lambda seed: natural(str(seed)))
    if len(seeds) > 1:
        # Each seed splits the same captures anew; pooling seeds would pair a capture with its own copy.
        fingers: dict[Path, set[str]] = {seed: set() for seed in seeds}
        for image in images:
            fingers[image.parents[2]].add(image.parent.name)
        for seed in seeds:
            if seed.parent != seeds[0].parent or fingers[seed] != fingers[seeds[0]]:
                raise InputError(
                    f"{root} holds several datasets ({seeds[0]}, {seed}); give the folder of one"
                )
        log.info("%s holds %d splits of the same fingers; using %s", root, len(seeds), seeds[0].name)
    captures = (
        Capture(
            image,
            person=entries[image].person if entries else image.parent.name,
            finger=image.parent.name,
            session=entries[image].session if entries else None,
            part="train" if image.parents[1].name.lower() == "train" else "test",
        )
        for image in images
        if image.parents[2] == seeds[0]
    )
    return Dataset(root.name, "prepared", tuple(captures), folder=root)


def _without(strays: list[Path], dataset: Dataset) -> Dataset:
    if not strays:
        return dataset
    log.warning("leaving out images that do not fit the layout: %d, such as %s", len(strays), strays[0])
    return replace(dataset, left_out=tuple(strays))
