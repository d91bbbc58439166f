"""Write files so that a crash leaves the old contents or the new, never a part."""

import os
import secrets
from pathlib import Path

from openveinnet.errors import InputError


def atomic_write(path: Path, data: bytes) -> None:
    """Replace the file at `path` with `data`, making its folder if need be. Raises `InputError`."""
    partial = path.parent / f".{path.name}.{secrets.token_hex(4)}.partial"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
