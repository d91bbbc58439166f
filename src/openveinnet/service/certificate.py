"""The certificate that a server makes for itself, from the private key that its gallery gives."""

import hashlib
import ipaddress
import secrets
import socket
import ssl
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    PrivateFormat,
)
from cryptography.x509.oid import ExtendedKeyUsageOID

# A door may have no clock when it starts, and must not stop working on some later day.
_FROM, _UNTIL = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)
_ANY_ADDRESS = "", "0.0.0.0", "::"


def short_name(key: EllipticCurvePrivateKey) -> str:
    """Tells one gallery's servers from another's."""
    return x509.SubjectKeyIdentifier.from_public_key(key.public_key()).digest.hex()[:8]


def own_certificate(key: EllipticCurvePrivateKey, host: str) -> x509.Certificate:
    """The same at every start, so that a browser that was told to trust it goes on doing so."""
    machine = socket.gethostname()
    hosts = host, machine, f"{machine}.local", "localhost", "127.0.0.1", "::1"
    names = [_named(each) for each in dict.fromkeys(hosts) if each.isascii() and each not in _ANY_ADDRESS]
    identifier = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
    subject = x509.Name.from_rfc4514_string(f"CN=openveinnet {short_name(key)}")
    serial = hashlib.sha256(identifier.digest + str(names).encode()).digest()[:16]
    return (
        x509.CertificateBuilder(subject, subject, key.public_key(), int.from_bytes(serial), _FROM, _UNTIL)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(identifier, critical=False)
        .sign(key, SHA256(), ecdsa_deterministic=True)
    )


def context_of(certificate: x509.Certificate, key: EllipticCurvePrivateKey) -> ssl.SSLContext:
    """Python reads a private key only from a file, so it gets an encrypted one for a moment."""
    context, password = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), secrets.token_hex().encode()
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, BestAvailableEncryption(password))
    with TemporaryDirectory() as folder:
        (file := Path(folder, "server.pem")).write_bytes(certificate.public_bytes(Encoding.PEM) + private)
        context.load_cert_chain(file, password=password)
    return context


def _named(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
