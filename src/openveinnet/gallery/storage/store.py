"""A database together with its key. Each transaction checks anew the schema, the key and the settings."""

import hashlib
import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sqlalchemy import delete, func, insert, select

from openveinnet.gallery.errors import GalleryError, ReadOnlyError
from openveinnet.gallery.storage import migrations, schema
from openveinnet.gallery.storage.database import Database
from openveinnet.gallery.storage.keys import Key, find_key, provide_key
from openveinnet.gallery.storage.records import SETTINGS_CONTEXT, Records, Revision
from openveinnet.gallery.storage.settings import Settings
from openveinnet.matchers import Identity, ModelMatcher, model_matcher
from openveinnet.matchers.model import Model

REWRITE_LIMIT = 256 * 2**20
"""A larger database is not rewritten after each removal, as doors would wait for seconds."""

_LAST_CHANGE = select(func.max(schema.changes.c.id)).correlate(None).scalar_subquery()
_HEADER = select(
    schema.VERSION.scalar_subquery(), schema.gallery, schema.changes.c.id, schema.changes.c.token
).outerjoin_from(schema.gallery, schema.changes, schema.changes.c.id == _LAST_CHANGE)

log = logging.getLogger(__name__)


class Store:
    """Safe to share between threads."""

    def __init__(self, database: Database, key_file: Path | None, *, read_only: bool = False) -> None:
        self._read_only = read_only
        self._scratch = ExitStack()
        self.database = database
        self.name = database.name
        self.key_file = key_file
        self._key: Key | None = None
        self._settings: tuple[bytes, Settings] | None = None  # sealed, and as read
        self._matcher: tuple[Identity, ModelMatcher] | None = None

    def open(self, first_matcher: Callable[[], ModelMatcher] | None = None) -> None:
        """Check the gallery and bring its schema up to date. With `first_matcher`, create a missing one."""
        if database := migrations.up_to_date(self.database, self._scratch, read_only=self._read_only):
            self._read_only |= database is not self.database  # a change to a copy would be lost
            self.database = database
        elif first_matcher:
            self._create(first_matcher())
        else:
            raise GalleryError(
                f"there is no gallery at {self.name}; `enroll` creates one, as does `create=True`"
            )
        with self.records():
            pass

    @contextmanager
    def records(self, *, write: bool = False, deadline: float = math.inf) -> Iterator[Records]:
        if write and self._read_only:
            raise ReadOnlyError(f"{self.name} is open for reading only")
        with self.database.transaction(write=write, deadline=deadline) as connection:
            if (header := connection.execute(_HEADER).first()) is None:
                raise self.tampered("settings")
            version, key_id, sealed, change, token = header
            migrations.check_known(version, self.name)
            key = self._key
            if key is None or key.id != key_id:
                key = self._key = find_key(key_id, self.key_file, self.name)
            settings = self._unsealed(key, sealed)
            yield Records(
                self.name, connection, key, settings, Revision(settings, change or 0, token), self.now
            )

    def now(self) -> float:
        """The Unix time that decisions and events go by."""
        return time.time()

    def matcher(self, records: Records) -> ModelMatcher:
        """The gallery's own matcher, whatever this release ships."""
        identity, loaded = records.settings.matcher, self._matcher
        if loaded is None or loaded[0] != identity:
            model = Model(self.model_data(records), f"the model in {self.name}")
            matcher = model_matcher(model, records.settings.matcher_name, identity.scoring_key)
            loaded = self._matcher = identity, matcher
        return loaded[1]

    def model_data(self, records: Records) -> bytes:
        """The stored model's bytes, checked against the sealed digest before anything parses them."""
        data = records.connection.scalar(select(schema.model))
        if (
            not isinstance(data, bytes)
            or hashlib.sha256(data).hexdigest() != records.settings.matcher.weights
        ):
            raise self.tampered("model")
        return data

    def save_model(self, records: Records, matcher: ModelMatcher) -> None:
        records.connection.execute(delete(schema.model))
        records.connection.execute(insert(schema.model).values(onnx=matcher.model.data))
        self._matcher = matcher.identity, matcher

    def erase(self) -> None:
        """Follows a committed deletion, which stands even if this fails."""
        try:
            reason = None if self.database.size() <= REWRITE_LIMIT else "it is large"
            if not reason:
                self.database.rewrite()
        except GalleryError as error:
            reason = str(error)
        if reason:
            log.warning(
                "deleted bytes may remain in %s until `gallery compact` is run: %s", self.name, reason
            )

    def close(self) -> None:
        self.database.close()
        self._scratch.close()

    def _unsealed(self, key: Key, sealed: bytes) -> Settings:
        known = self._settings
        if known is None or known[0] != sealed:
            if (data := key.unseal(sealed, SETTINGS_CONTEXT)) is None:
                raise self.tampered("settings")
            known = self._settings = sealed, Settings.from_bytes(data)
        return known[1]

    def _create(self, matcher: ModelMatcher) -> None:
        self.database.make()
        upgrade = migrations.upgrader()
        with self.database.transaction(write=True) as connection:
            if migrations.version_of(connection, self.name):
                return  # another process was quicker
            upgrade(connection)
            settings = Settings(matcher.name, matcher.identity)
            records = Records(
                self.name, connection, provide_key(self.key_file), settings, Revision(settings, 0, None)
            )
            records.save_settings(settings)
            self.save_model(records, matcher)
        log.info(
            "Created the gallery %s. Its key is %s; keep a copy, as nothing can be read without it.",
            self.name,
            records.key.path,
        )

    def tampered(self, part: str) -> GalleryError:
        return GalleryError(
            f"the record of the {part} in {self.name} is damaged or was tampered with; restore a backup"
        )
