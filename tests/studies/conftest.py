import json

import pytest

from openveinnet.cli import main
from openveinnet.synthetic import write_dataset


@pytest.fixture(scope="package")
def sets(tmp_path_factory):
    """A folder with the synthetic datasets `a` and `b`, each a folder for every one of ten fingers."""
    folder = tmp_path_factory.mktemp("sets")
    for seed, name in enumerate("ab"):
        write_dataset(folder / name, people=5, sessions=1, kind="crop", seed=seed)
        (folder / name / "manifest.csv").unlink()
    return folder


@pytest.fixture
def arguments(sets, tmp_path):
    """The command line of a study on `sets`, from a built-in name or the text of a file."""

    def make(study, *options):
        if "=" in study:
            (tmp_path / "study.toml").write_text(study, encoding="utf-8")
            study = tmp_path / "study.toml"
        data = [f"--data={name}={sets / name}" for name in "ab"]
        return ["study", *map(str, [study, *data, "--out", tmp_path / "out", "--kind=crop", *options])]

    return make


@pytest.fixture
def study(arguments, capsys):
    """Runs a study, checks its exit status, and gives what it prints as JSON."""

    def run(*given, status=0):
        found = main([*arguments(*given), "--json"])
        printed = capsys.readouterr()
        assert found == status, printed.err
        return json.loads(printed.out)

    return run
