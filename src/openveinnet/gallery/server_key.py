"""The private key with which a gallery's servers prove who they are.

It follows from the gallery's key, so all servers have the same one, before their first start and after any
restore. Every access key ends in its fingerprint, so a door knows the right server without further files.
"""

import hashlib
from base64 import urlsafe_b64encode

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.types import PublicKeyTypes
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from openveinnet.gallery.storage.keys import Key
from openveinnet.gallery.storage.settings import Settings

SEPARATOR = "."
"""In an access key, between the secret and the fingerprint."""

_CONTEXT = ("server key",)
_SECRET_BYTES = 31  # so that the number is below the order of the curve


def private_key(key: Key, settings: Settings) -> ec.EllipticCurvePrivateKey:
    return ec.derive_private_key(int.from_bytes(_secret(key, settings)), ec.SECP256R1())


def carried_over(old: Key, new: Key, settings: Settings) -> str:
    """For `Settings.server_key`, so that doors still know their server under the gallery's new key."""
    return new.seal(_secret(old, settings), _CONTEXT).hex()


def fingerprint(public_key: PublicKeyTypes) -> str:
    digest = hashlib.sha256(public_key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).digest()
    return urlsafe_b64encode(digest).decode().rstrip("=")


def _secret(key: Key, settings: Settings) -> bytes:
    carried = key.unseal(bytes.fromhex(settings.server_key), _CONTEXT)
    return carried or key.derived((*_CONTEXT, settings.gallery_id), _SECRET_BYTES)
