"""What all tests share."""

from pathlib import Path

import pytest
from hypothesis import settings

from tests.release.stored import first_release  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared() -> Path:
    """The folder beside the repository that holds real captures and reference values, if there is one."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the research data, which cannot be distributed")
    return folder
