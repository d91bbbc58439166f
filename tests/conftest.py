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


@pytest.fixture
def in_process(monkeypatch):
    """Saves the seconds that a worker takes to start and to time its runs, and those of drawing the page."""

    from openveinnet.studies.runner import workers

    class Here(workers.Workers):
        def map(self, job, items):
            return ((item, job(item)) for item in items)

        def close(self):
            pass

    monkeypatch.setattr("openveinnet.studies.runner.dispatch.LocalWorker", Here)
    monkeypatch.setattr(
        "openveinnet.studies.runner.dispatch.forecast", lambda runs, device: [None] * len(runs)
    )
    monkeypatch.setattr("openveinnet.studies.tables.publishing.write_comparison", lambda *_, **__: None)
