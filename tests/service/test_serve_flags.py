"""The flags of `serve`. No test waits: what happened earlier is written into the gallery's log."""

import socket
import ssl
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from openveinnet.cli import main
from tests.release.stored import ADA, CLEO, JOSE, STRANGER, access_keys, assert_kept, done, sql
from tests.service.serve_process import ask, serving

pytestmark = pytest.mark.usefixtures("first_release")

HOUR, DAY = 3600, 86400


def write_certificate():
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    Path("cert.pem").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem))
    Path("key.pem").write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))


def log_failures(*failures):
    """In place of the whole log. Each is seconds ago, the reader and the name that it claimed."""
    sql("gallery.db", "DELETE FROM events")
    for number, (ago, holder, name) in enumerate(failures, 1):
        row = number, time.time() - ago, holder, "verify", "no match", name
        sql("gallery.db", "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)", *row)


@pytest.mark.slow
def test_https_on_a_host_with_the_operators_limits():
    write_certificate()
    admin, trusting = access_keys()["office"], ssl.create_default_context(cafile="cert.pem")
    options = "--host localhost --tls-cert cert.pem --tls-key key.pem --max-upload-mb 1 --keep-images"
    with serving(f"{options} --fmr 0.001 --fpir 0.05 --shortlist 1") as url:

        def post(route, image, **fields):
            return ask(url, admin, f"POST /v1/{route}", image, verify=trusting, **fields)

        assert url.startswith("https://localhost:")
        with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
            ask(url, None, "GET /health")
        assert_kept(done(f"verify ada {ADA} --fmr 0.001"), post("verify", ADA, name="ada").json())
        assert_kept(done(f"identify {ADA} --fpir 0.05 --shortlist 1"), post("identify", ADA).json())
        padded = [Path(ADA).read_bytes().ljust(size, b"\0") for size in (2**20 - 2000, 2**20)]
        assert [post("identify", image).status_code for image in padded] == [200, 413]
        post("enroll", CLEO, name="cleo").raise_for_status()
    assert done("gallery list --search cleo")["people"][0]["fingers"][0]["images"] == 1


@pytest.mark.parametrize("options", ["--tls-key key.pem", "--tls-cert cert.pem --tls-key cert.pem"])
def test_https_without_a_certificate_or_its_key_does_not_start(options, capsys):
    write_certificate()
    assert main(["serve", "--port=0", *options.split()]) == 2
    assert "cert" in capsys.readouterr().err


def test_the_port_is_the_one_asked_for(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert main(["serve", "--port", str(port)]) == 2
    assert str(port) in capsys.readouterr().err


@pytest.mark.slow
def test_lockout_and_the_logs_days():
    """Each limit differs from its default so that the default would give other answers."""
    keys = access_keys()
    too_old = [
        (3 * DAY, "door-1", "José/指 2"),
        (DAY, "door-1", "José/指 2"),
        (5 * HOUR, "door-1", "José/指 2"),
    ]
    log_failures(*too_old, (HOUR, "door-1", "ada"))
    options = f"--name-failures 2 --reader-failures 3 --lockout-seconds {4 * HOUR} --log-days 2"
    with serving(options) as url:

        def claim(holder, name, image):
            return ask(url, keys[holder], "POST /v1/verify", image, name=name)

        assert claim("door-1", "José/指 2", JOSE).json() == {"match": True}
        assert claim("door-1", "ada", STRANGER).json() == {"match": False}
        locked = claim("door-2", "ada", ADA)  # the name's second failure locks it at every door
        assert locked.status_code == 429 and 2 * HOUR < int(locked.headers["Retry-After"]) <= 3 * HOUR
        assert ask(url, keys["door-1"], "POST /v1/identify", STRANGER).json() == {"name": None}
        assert claim("door-1", "José/指 2", JOSE).status_code == 429  # after the reader's third
        assert claim("door-2", "José/指 2", JOSE).json() == {"match": True}
        assert claim("office", "ada", ADA).json()["match"] is True
        events = ask(url, keys["office"], "GET /v1/events").json()["events"]
    assert min(event["id"] for event in events) == 2
