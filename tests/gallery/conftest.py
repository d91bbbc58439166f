from tests.gallery.fixtures import gallery, keys, location, postgres  # noqa: F401
