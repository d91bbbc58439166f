"""A folder of results never mixes two evaluations, and never loses a file that this package did not write.

Its ledger lists what was written there, by content, and of which evaluation.
"""

import hashlib
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from pydantic import BaseModel, ValidationError

from openveinnet.evaluation.first_folders import files_of_first_release
from openveinnet.support.errors import InputError
from openveinnet.support.files import atomic_write

LEDGER_FILE = ".written.json"
REPORT_FILE = "report.html"
CAPTURES_FILE = "captures.html"

_NAME = re.compile(r"(?:plots/|tables/)?\w[\w.-]*")

log = logging.getLogger(__name__)


class _Entry(BaseModel, frozen=True):
    name: str
    sha256: str
    source: str


class _Ledger(BaseModel):
    version: Literal[1] = 1
    files: list[_Entry]


def check_replaceable(folder: Path, names: Iterable[str]) -> None:
    """Raise `InputError` if one of these files is somebody else's, or was changed since it was written."""
    entries = _entries(folder)
    for name in names:
        if (folder / name).exists() and not _is_ours(folder, name, entries):
            raise InputError(
                f"{folder / name} was not written by openveinnet, or was changed since; "
                "move it, or choose another folder"
            )


@contextmanager
def drafts_in(folder: Path) -> Iterator[Path]:
    """A hidden place for files that are too large to hand to `publish` as bytes."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".partial", ".scores-", folder) as drafts:
        yield Path(drafts)


def publish(folder: Path, files: Mapping[str, bytes | Path], source: str | None) -> None:
    """Put `files` in place. `source` names their evaluation; if it is given, other evaluations' files go.

    A new report also displaces the earlier one's plots, tables and page of captures. A plot or table that is
    not ours stays with a warning, because an error would come only after the long run.
    """
    check_replaceable(folder, (name for name in files if "/" not in name))
    entries, files = _entries(folder), dict(files)
    stale = {entry.name for entry in entries if source and entry.source != source}
    stale -= {entry.name for entry in entries if entry.source == source}
    if REPORT_FILE in files:
        stale |= {entry.name for entry in entries if "/" in entry.name or entry.name == CAPTURES_FILE}
    for name in sorted(stale | {name for name in files if "/" in name}):
        if (folder / name).exists() and not _is_ours(folder, name, entries):
            if name not in files or _digest(files.pop(name)) != _digest(folder / name):
                log.warning("leaving %s as it is, though it is not of this evaluation", folder / name)
            stale.discard(name)
            entries = [entry for entry in entries if entry.name != name]
    # The ledger comes first and lists both the old and the new, so that a crash leaves nothing unknown.
    new = [_Entry(name=name, sha256=_digest(content), source=source or "") for name, content in files.items()]
    _write_ledger(folder, entries + new)
    for name in sorted(stale - files.keys()):
        if "/" not in name and (folder / name).exists():
            log.info("removing %s, which is of an earlier evaluation", folder / name)
        (folder / name).unlink(missing_ok=True)
    for name, content in files.items():
        if isinstance(content, Path):
            content.replace(folder / name)
        else:
            atomic_write(folder / name, content)
    _write_ledger(folder, [e for e in entries if e.name not in files and (folder / e.name).exists()] + new)


def keep_exports(folder: Path, read: Iterable[Path], source: str) -> None:
    """If `source` was measured from an export in this folder, that and its fellows belong to it too."""
    entries, files = _entries(folder), {path.resolve() for path in read}
    if kept := {entry.source for entry in entries if (folder / entry.name).resolve() in files}:
        renamed = {"source": source}
        _write_ledger(folder, [e.model_copy(update=renamed) if e.source in kept else e for e in entries])


def _is_ours(folder: Path, name: str, entries: list[_Entry]) -> bool:
    known = {entry.sha256 for entry in entries if entry.name == name}
    return bool(known) and _digest(folder / name) in known


def _entries(folder: Path) -> list[_Entry]:
    """A folder without a ledger is migrated here: its files are listed now, and `publish` stores the list."""
    try:
        ledger = _Ledger.model_validate_json((folder / LEDGER_FILE).read_bytes())
    except (OSError, ValidationError):
        names = files_of_first_release(folder)
        return [_Entry(name=name, sha256=_digest(folder / name), source="") for name in names]
    return [entry for entry in ledger.files if _NAME.fullmatch(entry.name)]


def _write_ledger(folder: Path, entries: list[_Entry]) -> None:
    atomic_write(folder / LEDGER_FILE, _Ledger(files=entries).model_dump_json().encode())


def _digest(content: bytes | Path) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    if not content.is_file():
        return "no file"
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
