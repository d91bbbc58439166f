"""Find the capture that a list means by a name."""

import os
import re
import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from openveinnet.datasets.dataset import Capture, Dataset
from openveinnet.datasets.files import is_image
from openveinnet.support.errors import InputError


class Locator:
    """Takes a path from the dataset's folder, or an end of one that fits one capture, suffix aside."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self._folder = dataset, dataset.folder or Path()
        self._paths = {capture.path: capture for capture in (*dataset.captures, *dataset.fakes)}
        self._found: dict[str, list[Capture]] = {}
        self.fakes = frozenset(dataset.fakes)

    def knows(self, name: str) -> bool:
        """A bare number may as well be a count, so it must fit one capture alone."""
        found = self._candidates(name)
        return len(found) == 1 if name.isdecimal() else bool(found)

    def find(self, name: str, where: str) -> Capture:
        """Raises `InputError`, whose message starts with `where`."""
        found = self._candidates(name)
        if len(found) > 1:
            raise InputError(f"{where}: {name} fits both {found[0].path} and {found[1].path}; give its path")
        if found:
            return found[0]
        if not name:
            raise InputError(f"{where}: a capture's path is empty")
        if os.path.isfile(self._folder / name):  # noqa: PTH113  (Path's raises for a name that is too long)
            raise InputError(
                f"{where}: {name} is not among the captures of {self._dataset.name}; "
                "for a download's ready-made crops, add --kind crop"
            )
        raise InputError(
            f"{where}: {self._dataset.name} has no capture {name}; paths start at {self._folder}"
        )

    def numbered(self, folder: str, number: str, where: str) -> Capture:
        """The capture in a folder whose name ends in a number, as LFW's lists give them."""
        found = self._numbered.get((_plain(folder), number.lstrip("0")), [])
        if len(found) != 1:
            raise InputError(f"{where}: {len(found)} captures in a folder {folder} have the number {number}")
        return found[0]

    def _candidates(self, name: str) -> list[Capture]:
        if name not in self._found:
            typed = name.replace("\\", "/").replace("\0", "")
            path = self._folder / typed
            linked = Path(os.path.realpath(path.parent), path.name)
            exact = self._paths.get(Path(os.path.normpath(path))) or self._paths.get(linked)
            self._found[name] = [exact] if exact else self._ends.get(_steps(Path(typed)), [])
        return self._found[name]

    @cached_property
    def _ends(self) -> dict[tuple[str, ...], list[Capture]]:
        ends = defaultdict(list)
        for path, capture in self._paths.items():
            steps = _steps(path)
            for start in range(len(steps)):
                ends[steps[start:]].append(capture)
        return ends

    @cached_property
    def _numbered(self) -> dict[tuple[str, str], list[Capture]]:
        numbered = defaultdict(list)
        for path, capture in self._paths.items():
            if number := re.search(r"\d+$", path.stem):
                numbered[_plain(path.parent.name), number[0].lstrip("0")].append(capture)
        return numbered


def _steps(path: Path) -> tuple[str, ...]:
    return tuple(map(_plain, (*path.parts[:-1], path.stem if is_image(path.name) else path.name)))


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
