import pytest


@pytest.fixture(autouse=True)
def fresh_copy(first_release):
    """Every test here works in a copy of the stored files."""
