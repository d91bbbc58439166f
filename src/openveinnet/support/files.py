"""Write files safely: a crash leaves the old contents or the new, and other programs' files are kept."""

import errno
import os
import re
import secrets
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from openveinnet.support.errors import InputError


@contextmanager
def draft_of(path: Path, *, private: bool = False, replace: bool = True) -> Iterator[Path]:
    """An empty file beside `path`, which takes its place if the block ends well. Raises `OSError`.

    Only its owner can read a `private` file. Without `replace`, a file that is at `path` by then stays, and
    the error is `FileExistsError`.
    """
    draft = path.parent / f".{path.name}.{secrets.token_hex(4)}.partial"
    draft.touch(0o600 if private else 0o666, exist_ok=False)
    try:
        yield draft
        _sync(draft, os.O_WRONLY)
        if replace:
            draft.replace(path)
        else:
            path.hardlink_to(draft)
    finally:
        draft.unlink(missing_ok=True)
    try:
        _sync(path.parent, os.O_RDONLY)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EINVAL):  # Windows and some shares cannot sync a folder
            raise


def atomic_write(path: Path, data: bytes) -> None:
    """Replace the file at `path` with `data`, making its folder if need be. Raises `InputError`."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft_of(path) as draft:
            draft.write_bytes(data)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def starts_like(path: Path, start: bytes) -> bool:
    """Whether it is a file whose first few KiB, after any byte-order mark or space, match this pattern."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(re.match(start, file.read(4096).removeprefix(BOM_UTF8).lstrip(), re.DOTALL))


def check_own(folder: Path, starts: Mapping[str, bytes]) -> None:
    """Raise `InputError` if a file of one of these names is there, and does not start as ours does."""
    for name, start in starts.items():
        if (folder / name).exists() and not starts_like(folder / name, start):
            raise InputError(
                f"{folder / name} was not written by openveinnet; move it, or choose another folder"
            )


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
