from tests.gallery.fixtures import gallery, keys, location, no_shipped_model, postgres  # noqa: F401
