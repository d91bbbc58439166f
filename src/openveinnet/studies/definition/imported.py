"""A method of one's own, by its import path."""

import hashlib
import importlib
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from openveinnet.datasets import Dataset
from openveinnet.errors import InputError
from openveinnet.matchers import Matcher


@dataclass(frozen=True)
class Imported:
    """A `Matcher` or its class, or a function `(datasets, seed, folder)` that trains and returns one."""

    source: str
    target: Any
    file: Path | None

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
    where, _, name = source.rpartition(":")
    try:
        with redirect_stdout(sys.stderr):
            if where.endswith(".py"):
                module = _from_file(Path(where), Path(where).read_bytes())
            else:
                module = importlib.import_module(where)
        target = getattr(module, name)
    except (Exception, SystemExit) as error:  # the user's code may raise anything
        raise InputError(f"cannot import {source}: {type(error).__name__}: {error}") from error
    if not (isinstance(target, Matcher) or callable(target)):
        raise InputError(f"{source} is neither an openveinnet.Matcher nor a function that returns one")
    return Imported(source, target, Path(module.__file__) if module.__file__ else None)


@cache
def _from_file(path: Path, code: bytes) -> ModuleType:
    """Cached by content too, as a cluster's workers outlive an edit of the file."""
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # it may import its neighbours
    module = ModuleType(f"{path.stem}_{hashlib.sha256(code).hexdigest()[:8]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(code, path, "exec"), module.__dict__)
    return module
