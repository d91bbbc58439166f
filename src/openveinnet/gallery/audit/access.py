"""Access keys for the HTTP service. The gallery holds their hashes, so all its servers know the same ones."""

import hashlib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from sqlalchemy import Row, delete, insert, select

from openveinnet.gallery import server_key
from openveinnet.gallery.errors import GalleryError
from openveinnet.gallery.storage.keys import Context, Key
from openveinnet.gallery.storage.records import Records
from openveinnet.gallery.storage.schema import access_keys

Role = Literal["admin", "reader", "door"]
"""A door's key can do what a reader's can, and may also hold a replica."""

_ROLES: dict[bytes | None, Role] = {role.encode(): role for role in get_args(Role)}


@dataclass(frozen=True)
class Access:
    holder: str
    role: Role


def holders(records: Records) -> list[Access]:
    rows = records.connection.execute(select(access_keys).order_by(access_keys.c.holder))
    return [opened(records, row) for row in rows.all()]


def reseal(records: Records, key: Key) -> None:
    rows = records.connection.execute(select(access_keys)).all()
    records.connection.execute(delete(access_keys))
    for row in rows:
        save(replace(records, key=key), opened(records, row), row.digest)


def granting(holder: str, role: Role) -> str:
    """The action in the log."""
    return f"grant {role} key to {holder}"


def revoking(holder: str) -> str:
    return f"revoke key of {holder}"


def actions_on(holder: str) -> list[str]:
    return [revoking(holder), *(granting(holder, role) for role in _ROLES.values())]


def carry_over(
    today: Records | None, restored: Records, backup: Records, backups_own: Collection[str]
) -> tuple[str, ...]:
    """Seal the keys of a gallery that is being replaced for the one that is restored in its place.

    `today` is None if it cannot be read. The holders in `backups_own` get the backup's key, or none if it has
    none. Returns the holders of keys that neither gallery can vouch for.
    """
    rows = restored.connection.execute(select(access_keys)).all()
    rows = [row for row in rows if row.holder not in backups_own]
    older = {row.digest: opened(backup, row) for row in backup.connection.execute(select(access_keys)).all()}
    kept = {each.holder: (each, digest) for digest, each in older.items() if each.holder in backups_own}
    lost = []
    for row in rows:
        access = older.get(row.digest)
        with suppress(GalleryError):
            access = opened(today, row) if today else access
        if access:
            kept[access.holder] = access, row.digest
        else:
            lost.append(row.holder)
    restored.connection.execute(delete(access_keys))
    for access, digest in kept.values():
        save(restored, access, digest)
    return tuple(sorted(lost))


def digest_of(token: str) -> str:
    """A plain hash is enough for 256 random bits."""
    return hashlib.sha256(token.partition(server_key.SEPARATOR)[0].encode()).hexdigest()


def _context(records: Records, holder: str, digest: str) -> Context:
    return "role", records.settings.gallery_id, holder, digest


def save(records: Records, access: Access, digest: str) -> None:
    role = records.key.seal(access.role.encode(), _context(records, access.holder, digest))
    records.connection.execute(insert(access_keys).values(holder=access.holder, digest=digest, role=role))


def opened(records: Records, row: Row[Any]) -> Access:
    role = _ROLES.get(records.key.unseal(row.role, _context(records, row.holder, row.digest)))
    if role is None:
        raise GalleryError(
            f"the access key of {row.holder} in {records.name} is damaged or was tampered with; revoke it"
        )
    return Access(row.holder, role)
