"""Compile the loops that do not vectorise, and keep the machine code for the next start."""

import ast
import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

_Function = TypeVar("_Function", bound=Callable[..., Any])
_PACKAGE = next(folder for folder in Path(__file__).parents if folder.name == "openveinnet")


def compiled(function: _Function) -> _Function:
    """Compiles `function` on first use, and keeps the result on disk where that is possible."""
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError, OSError):  # no writable cache folder, or no source file
        dispatcher._cache = _Cache(function)
    return cast(_Function, dispatcher)


def inlined(function: _Function) -> _Function:
    """Compiles a small helper into its compiled callers."""
    return cast(_Function, numba.njit(error_model="numpy", forceinline=True)(function))


class _Cache(FunctionCache):
    """Numba's cache, made safe for a door that must start after a power cut or an upgrade.

    Numba's own raises an error for a damaged file or a full disk. It also looks only at a function's own
    source file, though helpers and constants from other files are compiled in.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        stamp = _stamp(Path(inspect.getfile(function)))
        # With the stamp in the files' names, a half-written update cannot pair a new index with old code.
        name = f"{self._impl.filename_base}.{stamp}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, stamp)  # type: ignore[no-untyped-call]

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)  # type: ignore[no-untyped-call]
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()  # type: ignore[no-untyped-call]
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]


@cache
def _stamp(file: Path) -> str:
    """A digest of a source file, and of all that it imports from this package, however indirectly."""
    sources = [file]
    for source in sources:
        sources += sorted(set(_imported(source)) - set(sources))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:12]


def _imported(source: Path) -> Iterator[Path]:
    for statement in ast.parse(source.read_bytes()).body:
        if isinstance(statement, ast.ImportFrom):
            package, *inner = (statement.module or "").split(".")
            for name in statement.names if package == _PACKAGE.name else ():
                origin = _PACKAGE.joinpath(*inner)
                files = origin / f"{name.name}.py", origin.with_suffix(".py"), origin / "__init__.py"
                yield from islice(filter(Path.is_file, files), 1)
