import re
from pathlib import Path

import cv2
import numpy as np
import pytest

from openveinnet.capture import read_capture
from openveinnet.datasets import load_dataset
from openveinnet.studies.definition.embeddings import StoredEmbeddings
from openveinnet.support.errors import InputError

DOCS = Path(__file__).parents[2] / "docs" / "studies.md"
EXAMPLE = re.search(r"```python\n(import cv2.*?)```", DOCS.read_text("utf-8"), re.S)[1]


def thumbnails(folder):
    """What the example in the docs computes, as another program would save it."""
    paths = sorted(folder.glob("*/*.png"), reverse=True)
    rows = np.stack(
        [cv2.resize(read_capture(p), (24, 12), interpolation=cv2.INTER_AREA).ravel() for p in paths]
    )
    return [path.relative_to(folder).as_posix() for path in paths], rows - rows.mean(1, keepdims=True)


@pytest.mark.slow
def test_code_and_embeddings_join_a_built_in_study_and_agree(study, sets, tmp_path, monkeypatch, in_process):
    assert len(EXAMPLE.splitlines()) < 30
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(EXAMPLE, "utf-8")
    for name in "ab":
        paths, rows = thumbnails(sets / name)
        np.savez(f"{name}.npz", paths=[".\\" + path.replace("/", "\\") for path in paths], embeddings=rows)
    sources = {"built": "mine.py:build", "fixed": "mine.py:Thumbnails", "stored": "{test}.npz"}
    options = [f"--method={name}={source}" for name, source in sources.items()]
    options += ["--seeds=2", *(f"--only={name}" for name in sources)]
    runs = study("leave-one-out", *options)["runs"]
    assert [(run["train"], run["seed"]) for run in runs if run["test"] == "a"] == [
        (["b"], 0), (["b"], 1), ([], None), ([], None),
    ]  # fmt: skip
    for name in "ab":
        aucs = [run["record"]["protocols"]["full"]["auc"] for run in runs if run["test"] == name]
        assert aucs == pytest.approx([aucs[0]] * 4)

    Path("mine.py").write_text(EXAMPLE + "# edited\n", "utf-8")
    listed = study("leave-one-out", *options, "--dry-run")["runs"]
    assert {run["method"] for run in listed if run["finished"]} == {"stored"}


def test_a_row_of_nan_is_a_failure_to_acquire(sets, tmp_path):
    paths, rows = thumbnails(sets / "a")
    rows[0, 3] = np.nan
    np.savez(tmp_path / "x.npz", paths=paths, embeddings=rows)
    extraction = StoredEmbeddings(tmp_path / "x.npz").extraction(load_dataset(sets / "a"))
    assert [failure.path for failure in extraction.failures] == [sets / "a" / paths[0]]
    assert len(extraction.templates) == extraction.acquired.sum() == len(paths) - 1


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"embeddings": np.ones((1, 4))}, "expected np.savez"),
        ({"paths": [Path("a.png")], "embeddings": np.ones((1, 4))}, "N strings"),
        ({"paths": ["a.png"], "embeddings": np.ones((4, 1))}, r"float64 \(4, 1\)"),
        ({"paths": ["a.png", "./a.png"], "embeddings": np.ones((2, 4))}, "twice"),
        ({"paths": ["a.png"], "embeddings": np.ones((1, 4))}, "no embedding for"),
        ({"paths": ["1_1.png", "1_2.png"], "embeddings": np.ones((2, 4))}, "fits both"),
    ],
)
def test_embeddings_that_do_not_fit_are_refused(arrays, message, sets, tmp_path):
    np.savez(tmp_path / "x.npz", **arrays)
    with pytest.raises(InputError, match=message):
        StoredEmbeddings(tmp_path / "x.npz").extraction(load_dataset(sets / "a"))
