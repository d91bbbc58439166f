"""Granting, checking and revoking the access keys of the HTTP service."""

import secrets

from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey
from sqlalchemy import bindparam, delete, select

from openveinnet.gallery import server_key
from openveinnet.gallery.audit import door_health, events
from openveinnet.gallery.audit.access import Access, Role, digest_of, granting, opened, revoking, save
from openveinnet.gallery.errors import ConflictError
from openveinnet.gallery.lookalikes import check_new
from openveinnet.gallery.names import clean_name
from openveinnet.gallery.sensor import rows
from openveinnet.gallery.storage.database import soon
from openveinnet.gallery.storage.records import Records
from openveinnet.gallery.storage.schema import access_keys
from openveinnet.gallery.storage.sharing import SharedTransactions
from openveinnet.gallery.storage.store import Store
from openveinnet.support.errors import InputError

_BY_DIGEST = select(access_keys).where(access_keys.c.digest == bindparam("digest"))


class AccessKeys:
    store: Store
    _reads: SharedTransactions

    def grant(self, holder: str, role: Role = "reader", *, by: str | None = None) -> str:
        """A new access key for the service. It cannot be shown again."""
        holder, token = clean_name(holder), f"ovn_{secrets.token_urlsafe(32)}"
        with self.store.records(write=True) as records:
            holders = records.connection.scalars(select(access_keys.c.holder)).all()
            if holder in holders:
                raise ConflictError(f"{holder} already has an access key; revoke it first")
            check_new(holder, holders, "a key holder's name")
            save(records, Access(holder, role), digest_of(token))
            events.note(records, by, granting(holder, role))
            public_key = server_key.private_key(records.key, records.settings).public_key()
        return token + server_key.SEPARATOR + server_key.fingerprint(public_key)

    def revoke(self, holder: str, *, by: str | None = None) -> None:
        """Withdraw an access key from every server, and forget its reader's dirt and health."""
        holder = clean_name(holder)
        with self.store.records(write=True) as records:
            if not records.connection.execute(delete(access_keys).filter_by(holder=holder)).rowcount:
                raise InputError(f"{holder} has no access key; `gallery info` lists those who have")
            events.note(records, by, revoking(holder))
            rows.forget_reader(records, holder)
            door_health.forget(records, holder)

    def authenticate(self, access_key: str) -> Access | None:
        def holder(records: Records) -> Access | None:
            row = records.connection.execute(_BY_DIGEST, {"digest": digest_of(access_key)}).first()
            return None if row is None else opened(records, row)

        return self._reads.run(holder, soon())

    def server_key(self) -> EllipticCurvePrivateKey:
        """The private key of the certificate that `serve` makes. Each access key ends in its fingerprint."""
        with self.store.records() as records:
            return server_key.private_key(records.key, records.settings)
