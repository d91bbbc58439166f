import errno
import os

import pytest

from openveinnet.support.errors import InputError
from openveinnet.support.files import atomic_write, draft_of


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    path = tmp_path / "new folder" / "file"
    atomic_write(path, b"first")
    atomic_write(path, b"old")

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        atomic_write(path, b"new")
    assert path.read_bytes() == b"old"
    assert list(path.parent.iterdir()) == [path]


def test_a_file_that_appears_meanwhile_stays_unless_it_may_be_replaced(tmp_path):
    path = tmp_path / "key"
    with pytest.raises(FileExistsError), draft_of(path, replace=False) as draft:
        draft.write_text("mine")
        path.write_text("theirs")
    assert path.read_text() == "theirs" and list(tmp_path.iterdir()) == [path]


def test_a_private_file_is_private_from_its_first_byte(tmp_path):
    with draft_of(tmp_path / "key", private=True, replace=False) as draft:
        assert draft.stat().st_mode & 0o077 == 0
    assert (tmp_path / "key").stat().st_mode & 0o777 == 0o600
