"""Programs written from the release's docs/api.md get what the commands answered."""

import json
from pathlib import Path
from runpy import run_path

import numpy as np
import pytest
from PIL import Image

import openveinnet
from openveinnet import Gallery, compare, evaluate, load_dataset
from openveinnet.evaluation import Export, rates
from openveinnet.gallery import Calibration, ConflictError, GalleryError, NotEnrolledError, Person
from openveinnet.reports import write_reports
from openveinnet.studies import Result, write_tables
from tests.release.scenarios import ADA, COMMANDS, EMBEDDING, JOSE, STRANGER
from tests.release.stored import SCORE_TOLERANCE, STORED, assert_kept, first_name, pinned

RATES = ("genuine", "impostor", "eer", "auc")


def answer(scenario, line):
    return pinned("answers")[scenario][COMMANDS[scenario].index(line)]["json"]


def test_compare_takes_paths_bytes_and_arrays_with_whatever_is_the_default():
    results = [compare(ADA, same) for same in (Path(ADA), Path(ADA).read_bytes(), np.array(Image.open(ADA)))]
    for result in results:
        assert isinstance(result, openveinnet.Comparison) and result and result.match is True
        assert result.score == pytest.approx(results[0].score) and result.score >= result.threshold
    assert not compare(ADA, STRANGER, "embedding", fmr=1e-4, kind="frame", pose="standing")
    undecided = compare(ADA, ADA, "model")
    assert not undecided and undecided.match is None and undecided.threshold is None


def test_a_dataset_lists_its_captures():
    dataset = load_dataset("b/manifest.csv", prefer_crops=True)
    assert isinstance(dataset, openveinnet.Dataset)
    assert (dataset.name, dataset.layout, len(dataset.people), len(dataset.fingers)) == (
        "b",
        "manifest",
        4,
        8,
    )
    first = dataset.captures[0]
    assert first.path.samefile("b/0001_1/1_1.png")
    assert (first.person, first.finger, first.session) == ("0001", dataset.fingers[0], "1")
    assert list(dataset.subset(dataset.captures[:4]).people) == ["0001"]


def test_an_evaluation_and_its_exports_are_as_stored():
    formats = ["bob-csv", "bob-4col", "pyeer", "embeddings"]
    result = evaluate("b/manifest.csv", first_name("default"), fpir=0.2, export=Export(Path("new"), formats))
    write_reports(result, Path("new"), against=[result], captures=False, pdf=False)
    text = (STORED / "evaluation/results.json").read_text("utf-8")
    released = json.loads(text) | {"matcher": first_name("default"), "worst_pairs": {}}
    assert_kept(released, result.to_dict())
    assert_kept(released, json.loads(Path("new/results.json").read_bytes()))
    assert isinstance(result, openveinnet.Evaluation) and Path("new/report.html").exists()
    assert result.identification and not result.failures and result.worst_pairs["impostor"]
    assert_kept({name: released["protocols"]["half"][name] for name in RATES}, result.protocols["half"])
    assert result.sessions["cross"].genuine == 8 and result.protocols["full"].intervals is None  # too few

    with np.load("evaluation/embeddings.npz") as old, np.load("new/embeddings.npz") as new:
        assert all(np.array_equal(old[name], new[name]) for name in old if name != "embeddings")
        assert np.allclose(old["embeddings"], new["embeddings"], atol=5 * SCORE_TOLERANCE)
    for name in "scores.csv", "scores-4col.txt", "genuine.txt", "impostor.txt":
        old, new = (
            Path(each, name).read_text().replace(",", " ").splitlines() for each in ("evaluation", "new")
        )
        assert [line.split()[:-1] for line in old] == [line.split()[:-1] for line in new]


def test_rates_of_two_arrays():
    found = rates([0.9, 0.8, 0.7, 0.4], [0.1, 0.2, 0.3, 0.6], 0.5)
    assert isinstance(found, openveinnet.Rates) and found.tar_at_far[0.001] is None
    assert_kept({"eer": 0.25, "auc": 15 / 16, "fmr": 0.25, "fnmr": 0.25, "intervals": None}, found)


def test_a_matcher_of_ones_own_needs_no_new_method():
    class Deciding(run_path("mine.py")["Thumbnails"]):
        def extract(self, image, geometry):
            assert (image.dtype, geometry.kind, geometry.pose) == (np.float32, "crop", "lying")
            return super().extract(image, geometry)

        def threshold(self, fmr=None):
            return 0.5

    released = json.loads(next(Path("study/runs").glob("mine*/run.json")).read_bytes())["protocols"]["full"]
    result = evaluate(load_dataset("b/manifest.csv"), Deciding(), tsne=True)
    assert_kept({name: released[name] for name in RATES}, result.protocols["full"])
    assert_kept(
        {"match": True, "score": 1.0, "threshold": 0.5}, compare(*["b/0001_1/1_1.png"] * 2, Deciding())
    )


def test_a_gallery_decides():
    with Gallery("gallery.db", matcher="default") as gallery:
        gallery.load()
        verified, found, people = gallery.verify("ada", ADA), gallery.identify(STRANGER), gallery.people()
        assert isinstance(verified, openveinnet.Verification) and verified
        assert isinstance(found, openveinnet.Identification) and not found
        assert not gallery.verify("ada", STRANGER) and gallery.identify(JOSE)
        assert isinstance(people[0], Person) and gallery.people("", offset=1, limit=1) == people[1:]
    assert_kept(answer("gallery", f"verify ada {ADA}"), verified)
    assert_kept(answer("gallery", f"identify {STRANGER}"), found)
    assert_kept(answer("gallery", "gallery list")["people"], people)


def test_a_gallery_is_maintained():
    with Gallery("gallery.db") as gallery:
        enrolled = gallery.enroll("ada", [ADA], "left-index", keep_images=True, by="office")
        assert isinstance(enrolled, openveinnet.Enrolment) and (enrolled.added, enrolled.captures) == (1, 3)
        with pytest.raises(ConflictError):
            gallery.rename("ada", "José/指 2", by="office")
        with pytest.raises(NotEnrolledError):
            gallery.remove("cleo")
        assert gallery.remove("José/指 2", by="office") == 1
        assert gallery.migrate("model") == 3
        assert gallery.rekey("new.key").samefile("new.key")
        gallery.compact()
        gallery.backup("copy.db")
    with Gallery("copy.db", key_file="new.key") as copy:
        copy.restore_to("gallery.db", replace=True)
    with pytest.raises(GalleryError):
        Gallery("gallery.db")


def test_a_gallery_of_embeddings_opens_by_that_name_and_calibrates():
    released = answer("gallery of embeddings", f"calibrate a/manifest.csv --fmr 0.01 {EMBEDDING}")
    del released["saved"]
    with Gallery("embedding.db", matcher="embedding") as gallery:
        found = gallery.calibrate(load_dataset("a/manifest.csv"), 0.01, save=False)
    assert isinstance(found, Calibration)
    assert_kept(released, found)
    with pytest.raises(openveinnet.InputError):
        Gallery("embedding.db", matcher="default")


def test_figures_from_elsewhere_get_tables():
    eers = {"ours": 0.0125, "theirs": 0.0375}
    results = [Result(name, "set", seed, {("full", "eer"): eers[name]}) for name in eers for seed in (0, 1)]
    write_tables(results, "ours", Path("tables"), title="Ours and theirs", warning="A trial")
    text = Path("tables/tables.md").read_text("utf-8")
    assert all(part in text for part in ("Ours and theirs", "A trial", "1.25", "3.75"))
