"""The gallery's key: its file, and authenticated encryption with it."""

import hashlib
import json
import logging
import os
import re
import secrets
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from openveinnet.gallery.errors import GalleryError
from openveinnet.support.files import draft_of

Context = tuple[str | int, ...]
"""What sealed bytes belong to. They open under no other context."""

_PREFIX = "openveinnet-key-1:"
_KEY_LINE = re.compile(_PREFIX.encode() + rb"([0-9a-f]{64})")
_NONCE_BYTES = 12

log = logging.getLogger(__name__)


class Key:
    """AES-256-GCM with random nonces. `id` names the key and reveals nothing of it."""

    def __init__(self, secret: bytes, path: Path | None = None) -> None:
        self.id = hashlib.sha256(_PREFIX.encode() + secret).hexdigest()[:16]
        self.path = path or _usual_path(self.id)
        self._secret, self._cipher = secret, AESGCM(secret)

    def derived(self, context: Context, length: int) -> bytes:
        """Another secret, which reveals nothing of this one."""
        return HKDF(SHA256(), length, salt=None, info=json.dumps(context).encode()).derive(self._secret)

    def seal(self, data: bytes, context: Context) -> bytes:
        nonce = secrets.token_bytes(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, data, json.dumps(context).encode())

    def unseal(self, sealed: bytes, context: Context) -> bytes | None:
        """None if the bytes or their context were changed, even into values of another type."""
        try:
            return self._cipher.decrypt(
                sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], json.dumps(context).encode()
            )
        except (InvalidTag, TypeError, ValueError):
            return None


def find_key(key_id: str, path: Path | None, gallery: str) -> Key:
    """The key with this id, from `path` or else from the user's folder of keys. Never makes one."""
    if not re.fullmatch("[0-9a-f]{16}", str(key_id)):
        raise GalleryError(f"the record of the key of {gallery} is damaged; restore a backup")
    path = path or _usual_path(key_id)
    if not path.exists():
        raise GalleryError(
            f"the key of {gallery} is missing: there is no {path}; put it back, or name it with --key-file"
        )
    key = _read(path)
    if key.id != key_id:
        raise GalleryError(f"{path} is the wrong key for {gallery}, which needs key {key_id}, not {key.id}")
    return key


def provide_key(path: Path | None) -> Key:
    """A key to encrypt with from now on: the one at `path` if there is one, or else a new one."""
    secret = secrets.token_bytes(32)
    path = Key(secret, path).path
    if not path.exists():
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # A key that appears meanwhile is another gallery's, and must stay.
            with suppress(FileExistsError), draft_of(path, private=True, replace=False) as draft:
                draft.write_text(f"{_PREFIX}{secret.hex()}\n", "ascii")
        except OSError as error:
            raise GalleryError(f"cannot write the key {path}: {error.strerror}") from error
    return _read(path)


def _usual_path(key_id: str) -> Path:
    """Away from the database, so that a copy of its folder does not take the key along."""
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return settings / "openveinnet" / "keys" / f"{key_id}.key"


def _read(path: Path) -> Key:
    try:
        with path.open("rb") as file:
            line, status = _KEY_LINE.search(file.read(1024)), os.fstat(file.fileno())
    except OSError as error:
        raise GalleryError(f"cannot read the key {path}: {error.strerror}") from error
    if not line:
        raise GalleryError(f"{path} is not a gallery's key, which is one line that starts with {_PREFIX}")
    if os.name == "posix":
        _check_private(path, status)
    return Key(bytes.fromhex(line[1].decode()), path)


def _check_private(path: Path, status: os.stat_result) -> None:
    """Containers and service managers hand a secret over read-only, often through its group."""
    shared = status.st_mode & 0o077
    handed_over = not status.st_mode & 0o200 or status.st_uid != os.geteuid()
    if not shared or (shared == 0o040 and handed_over):
        return
    if not os.statvfs(path).f_flag & os.ST_RDONLY:
        raise GalleryError(f"other users have access to the key {path}; protect it with chmod 600")
    log.warning("other users have access to the key %s; mount it with the mode 0400 or 0440", path)
