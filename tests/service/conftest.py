from tests.gallery.fixtures import gallery, keys, location, no_shipped_model, postgres  # noqa: F401
from tests.service.browsing import browser, desk, page  # noqa: F401
