"""What a starting server hands to its operator: in files, as others may read its output."""

import logging
import os
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding

from openveinnet.gallery import ConflictError, Gallery
from openveinnet.service.certificate import short_name
from openveinnet.support.errors import InputError
from openveinnet.support.files import atomic_write, draft_of

_HOLDER = "admin"

log = logging.getLogger(__name__)


def first_admin_key(gallery: Gallery, path: Path | None) -> Path | None:
    """If the gallery has no access keys, grant an administrator one, and return the file that holds it."""
    if keys := gallery.info().access_keys:
        if all(key.role != "admin" for key in keys):
            log.warning("nobody can sign in to the page yet; see `gallery grant NAME --role admin`")
        return None
    named, path = path is not None, path or _folder(gallery) / "admin.key"
    try:
        key = gallery.grant(_HOLDER, "admin")
    except ConflictError:  # another server was quicker
        return None
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with draft_of(path, private=True, replace=not named) as draft:
            draft.write_text(f"{key}\n", "ascii")
    except OSError as error:
        gallery.revoke(_HOLDER)  # nobody has it, and the next start must make another
        raise InputError(
            f"cannot write the administrator's key to {path}: {error.strerror}; see --admin-key-file"
        ) from error
    return path


def certificate_file(gallery: Gallery, certificate: x509.Certificate) -> Path | None:
    """Write the certificate and give its path, or None if that fails. Doors do not need the file."""
    try:
        atomic_write(path := _folder(gallery) / "certificate.pem", certificate.public_bytes(Encoding.PEM))
    except InputError as error:
        log.warning("%s", error)
        return None
    return path


def fingerprint(certificate: x509.Certificate) -> str:
    """The certificate's SHA-256, written as a browser shows it."""
    return certificate.fingerprint(SHA256()).hex(":").upper()


def _folder(gallery: Gallery) -> Path:
    """The gallery's own folder. It is away from the database, so a copy of that takes no key along."""
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return settings / "openveinnet" / "servers" / short_name(gallery.server_key())
