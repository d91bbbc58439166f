"""A user's own code, named by an import path: `file.py:Name` or `package.module:Name`."""

import hashlib
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from openveinnet.support.errors import InputError


def is_import_path(text: str) -> bool:
    where, _, name = text.rpartition(":")
    return bool(where) and name.isidentifier()


def anchored(path: str, folder: Path) -> str:
    """The import path with its file, if it names one, taken from `folder`. Other text stays as it is."""
    where, _, name = path.rpartition(":")
    return f"{folder.absolute() / where}:{name}" if where.endswith(".py") else path


def portable(path: str) -> str:
    """The import path without its file's folder, which differs between machines."""
    return Path(path).name


def import_object(path: str) -> Any:
    """The object that the path names. This runs the user's code. Raises `InputError`."""
    with users_code(f"cannot import {path}"):
        return getattr(_module(path), path.rpartition(":")[2])


def code_digest(path: str) -> str | None:
    """The SHA-256 of the one file that an import path names. Runs the code."""
    import_object(path)
    file = getattr(_module(path), "__file__", None)
    return hashlib.sha256(Path(file).read_bytes()).hexdigest() if file else None


@contextmanager
def users_code(failure: str) -> Iterator[None]:
    """Turns whatever it raises into an `InputError`, and keeps what it prints out of a command's result."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{failure}: {type(error).__name__}: {cause}") from error


def _module(path: str) -> ModuleType:
    where = path.rpartition(":")[0]
    if where.endswith(".py"):
        return _from_file(Path(where).absolute(), Path(where).read_bytes())
    return importlib.import_module(where)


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
