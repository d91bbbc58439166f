import pytest

from tests.release import scenarios, stored


@pytest.fixture(autouse=True)
def fresh_copy(tmp_path, monkeypatch):
    """Opening a stored file may migrate it, so each test works in a copy of them all."""
    stored.unpack(tmp_path)
    stored.settle_in(tmp_path, monkeypatch)
    scenarios.add_faulty_captures()
