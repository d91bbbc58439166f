"""A method of one's own, by its import path."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from openveinnet.datasets import Dataset
from openveinnet.matchers import Matcher
from openveinnet.support.errors import InputError
from openveinnet.support.importing import import_object


@dataclass(frozen=True)
class Imported:
    """A `Matcher` or its class, or a function `(datasets, seed, folder)` that trains and returns one."""

    source: str
    target: Any

    @property
    def learns(self) -> bool:
        kind = self.target if isinstance(self.target, type) else type(self.target)
        return not issubclass(kind, Matcher)

    def matcher(
        self, datasets: Sequence[Dataset] = (), seed: int | None = None, folder: Path | None = None
    ) -> Matcher:
        if self.learns:
            made = self.target(list(datasets), seed, folder)
        else:
            made = self.target() if isinstance(self.target, type) else self.target
        if not isinstance(made, Matcher):
            raise InputError(f"{self.source} gave {type(made).__name__}, not an openveinnet.Matcher")
        if not hasattr(made, "name"):
            made.name = self.source.rpartition(":")[2]
        return made


def import_method(source: str) -> Imported:
    """`package.module:name` or `/folder/file.py:name`. Raises `InputError` if that is no method."""
    target = import_object(source)
    if not (isinstance(target, Matcher) or callable(target)):
        raise InputError(f"{source} is neither an openveinnet.Matcher nor a function that returns one")
    return Imported(source, target)


def is_network(source: str) -> bool:
    """Whether the import path names a class of PyTorch modules that is no `Matcher`, or a function for one.

    Such a function takes a network's `height` and `width`, or needs nothing. A method's takes three
    arguments: the datasets, the seed and the folder.
    """
    try:
        target = import_object(source)
    except InputError:  # it is reported if the method takes part
        return False
    if inspect.isfunction(target):
        taken = inspect.signature(target).parameters
        needs_nothing = len(taken) < 3 and all(each.default is not each.empty for each in taken.values())
        return needs_nothing or {"height", "width"} <= taken.keys()
    if not isinstance(target, type) or issubclass(target, Matcher):
        return False
    return any(
        (base.__module__.partition(".")[0], base.__name__) == ("torch", "Module") for base in target.__mro__
    )
