from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from openveinnet import evaluate
from openveinnet.evaluation import Export
from openveinnet.evaluation.from_files import evaluate_files
from openveinnet.reports import write_results

GENUINE, IMPOSTOR = (0.9, 0.8, 0.7, 0.4), (0.1, 0.2, 0.3, 0.6)


def write(**texts):
    for name, text in texts.items():
        Path(name).write_text(text.replace("/", "\n") + "\n")


@pytest.mark.parametrize("column", ["probe_attack_type", "attack_type"])
@pytest.mark.parametrize("real", ["None", "NULL", "0.0"])
def test_attacks_are_not_genuine(run, column, real):
    header = f"probe_subject_id,bio_ref_subject_id,{column},score"
    write(a=f"{header}/a,a,,0.9/b,b,{real},0.8/a,b,,0.2/b,a,,0.3/a,a,print,0.1")
    found, _ = run("metrics a --threshold 0.05")
    assert (found["genuine"], found["impostor"], found["eer"], found["attacks"]["pairs"]) == (2, 2, 0, 1)
    assert (found["attacks"]["at_threshold"]["iapar"], found["attacks"]["at_eer"]["iapar"]) == (1, 0)


@pytest.mark.parametrize(
    "text",
    [
        "label,attack,score/1,,0.9/1,,0.8/0,,0.2/0,,0.3/1,print,0.1",
        "label,score,Attack type/genuine,0.9,/genuine,0.8,/impostor,0.2,/impostor,0.3,/genuine,0.1,print",
        "a a p 0.9/b b q 0.8/a b q 0.2/b a p 0.3/a attack r 0.1",
        "a m a p 0.9/b n b q 0.8/a m b q 0.2/b n a p 0.3/a m attack r 0.1",
    ],
)
def test_other_formats_keep_attacks_apart_too(run, no_page, text):
    write(a=text)
    found, _ = run("metrics a --threshold 0.05 --out out")
    assert (found["genuine"], found["impostor"], found["eer"], found["attacks"]["pairs"]) == (2, 2, 0, 1)


@pytest.mark.parametrize(
    ("header", "genuine", "impostor"),
    [
        ("", "genuine,{}", "impostor,{}"),
        ("", "{},1", "{},0"),
        ("", "1 {}", "-1 {}"),
        ("", "{} 1.000e+00", "{} 0.000e+00"),
        ("Run 2/", "{};TRUE", "{};FALSE"),
        ("", "a.wav b.wav {} target", "a.wav c.wav {} nontarget"),
        ("", "a.png b.png {} 1", "a.png c.png {} 0"),
        ("match,label,score,distance/", "0,1,{},0.25", "1,0,{},0.5"),
        ("score,y_true,y_pred/", "{},1,0", "{},0,1"),
        ("probe, reference, label, score/-, -, -, -/", "a 1, a 2, 1, {}", "a 1, b 1, 0, {}"),
        ("Genuine,Score,seconds/", "1,{},0.25", "0,{},0.5"),
    ],
)
def test_labels_are_read_in_one_file_or_several(run, header, genuine, impostor):
    rows = [
        row for a, b in zip(GENUINE, IMPOSTOR, strict=True) for row in (genuine.format(a), impostor.format(b))
    ]
    texts = {"one": rows, "dev": rows[:4], "eval": rows[4:], "genuine": rows[::2], "impostor": rows[1::2]}
    write(**{name: header + "/".join(lines) for name, lines in texts.items()})
    for files in "one", "dev eval", "genuine impostor":
        found, err = run(f"metrics {files}")
        assert (found["genuine"], found["impostor"], found["eer"], err) == (4, 4, 0.25, ""), files


@pytest.mark.parametrize(
    ("dev", "evaluation", "form"),
    [
        ("a m1 a p1 0.9/a m1 b p2 0.1", "c m2 c p3 0.8/c m2 d p4 0.2", "bob-5col"),
        ("85,1/12,0", "75,1/22,0", "labelled"),
        ("x 1 0.9/y 0 0.1", "z 1 0.8/w 0 0.2", "labelled"),
    ],
)
def test_two_files_that_may_hold_both_kinds_need_their_format(run, dev, evaluation, form):
    write(dev=dev, eval=evaluation)
    status, err = run("metrics dev eval")
    assert status == 2 and f"--format {form}" in err
    assert run(f"metrics dev eval --format {form}")[0]["eer"] == run("metrics dev")[0]["eer"] == 0


def test_a_bad_label_or_score_is_no_title(run):
    write(a="genuine,/genuine,0.9/impostor,0.1/impostor,0.2", b="genuine,0.9/genuin,0.8/impostor,0.1")
    assert "line 1: the score is empty" in run("metrics a")[1] and "line 2: the label" in run("metrics b")[1]


def test_two_files_without_labels_that_look_alike_are_doubted(run):
    write(dev="a a 0.9/a b 0.1", eval="c c 0.8/c d 0.2")
    assert "need labels" in run("metrics dev eval")[1]
    write(dev="echt,0.9/falsch,0.1/falsch,0.2", eval="echt,0.8/echt,0.95/falsch,0.3")
    assert "need labels" in run("metrics dev eval")[1]


def test_pyeers_histogram(run):
    write(mates="5/6/7/6", others="900/80/15/4/1/0/0/0", bad="0.5/2", huge="1e9")
    assert "add --format pyeer-hist" in run("metrics mates others")[1]
    found, err = run("metrics mates others --format pyeer-hist --threshold 3")
    assert (found["impostor"], found["eer"], found["at_threshold"]["fmr"], err) == (1000, 0, 0.005, "")
    assert "no histogram" in run("metrics mates bad --format pyeer-hist")[1]
    assert "limit" in run("metrics mates huge --format pyeer-hist")[1]


def test_repeats_are_named(run):
    header = "probe_template_id,probe_subject_id,bio_ref_template_id,bio_ref_subject_id,score"
    text = "1,a,2,a,0.9/1,a,3,b,0.1"
    write(a=f"{header}/{text}", copy=f"{header}/{text}", part=f"{header}/4,b,3,b,0.7/1,a,3,b,0.2")
    write(twice="a a x 0.9/a b x 0.1/a a x 0.9/a b x 0.1", ties="a a x 0.9/a a x 0.9/a b x 0.1")
    assert "copy repeats the 2 scores of a" in run("metrics a copy")[1]
    assert "1 rows repeat a pair, such as that of score 2 in part" in run("metrics a part")[1]
    write(few="a a x 0.9/a b x 0.1/a b y 0", more="b b z 0.8/a b x 0.1/a b y 0")
    assert (
        "1 rows repeat a pair, such as that of score 2 in more"
        in run("metrics few more --format bob-4col")[1]
    )
    assert "2 rows repeat" in run("metrics twice")[1] and run("metrics ties")[1] == ""


def test_a_failed_capture_counts_in_frr_but_not_in_fnmr(run):
    write(a="a a x 0.9/a a y 0.4/a a z nan/a b x 0.1")
    assert run("metrics a --threshold 0.5")[0]["at_threshold"] == {
        "fmr": 0,
        "fnmr": 2 / 3,
        "fnmr_scored": 0.5,
    }


def test_distances_give_thresholds_in_their_own_terms(run):
    write(dev="1 0.1/1 0.2/0 0.6/0 0.9", eval="1 0.1/1 0.5/0 0.3/0 0.8/0 0.9/0 0.7")
    point = run("metrics eval --dev dev --distance")[0]["dev_eval"]["eer"]
    assert (point["threshold"], point["eval"]["fmr"], point["eval"]["hter"]) == (
        pytest.approx(0.4),
        0.25,
        0.375,
    )


@pytest.mark.slow
def test_score_files_stand_beside_our_matchers(run, rows):
    write_results(evaluate("set/manifest.csv", "other", export=Export("ours", ["bob-csv", "pyeer"])), "ours")
    write_results(evaluate_files([Path("ours/genuine.txt"), Path("ours/impostor.txt")]), "bare")
    run("metrics ours/scores.csv --name Theirs --out theirs")
    assert "openveinnet metrics ours/scores.csv --name Theirs --out theirs" in Path(
        "theirs/report.html"
    ).read_text("utf-8")
    found, err = run("evaluate set/manifest.csv --out both --against theirs --against ours --against bare")
    theirs, same, bare = (each["paired"] for each in found["against"])
    assert theirs == same and theirs["interval"] and bare is None and "shown but not paired" in err
    assert "Theirs" in Path("both/plots/det.svg").read_text("utf-8")
    assert [(each["first"], each["second"]) for each in found["each_pair"]] == [
        ("default", "Theirs"),
        ("default", "other"),
        ("Theirs", "other"),
    ]
    assert np.ptp(found["each_pair"][0]["interval"]) > 1.2 * np.ptp(theirs["interval"])


@pytest.mark.parametrize(("name", "form"), [("Scores.MAT", "5"), ("old.mat", "4"), ("scores.dat", "5")])
def test_a_matlab_file_is_refused_with_the_way_to_save_it_as_text(run, name, form):
    savemat(name, {"positives": [0.9, 0.8], "negatives": [0.1, 0.2]}, appendmat=False, format=form)
    status, err = run(f"metrics {name}")
    assert status == 2 and "writematrix(genuine(:), 'genuine.txt')" in err


def test_a_numpy_file_is_refused_with_the_way_to_save_it_as_text(run):
    np.save("scores.npy", [0.9, 0.8])
    assert "np.savetxt" in run("metrics scores.npy")[1]


@pytest.mark.parametrize(("form", "separator"), [("%.15g", ","), ("%16.7e", "")])
def test_text_from_matlab_is_read_as_a_column_and_refused_as_a_row(run, form, separator):
    """As `writematrix` and `save -ascii` write it. Only the last of a row would count."""
    scores = {
        "genuine.mat": [0.9, 0.8, 0.7, 0.4, 0.85, 0.95],
        "impostor.mat": [0.1, 0.2, 0.6, 0.3, 0.15, 0.25, 0.35],
    }
    for shape in (-1, 1), (1, -1):
        for name, some in scores.items():
            np.savetxt(name, np.reshape(some, shape), form, separator)
        found, err = run("metrics genuine.mat impostor.mat")
        if shape[1] == 1:
            assert (found["genuine"], found["impostor"]) == (6, 7)
        else:
            assert found == 2 and "6 scores in a row" in err
