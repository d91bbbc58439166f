"""Protocols against plain loops over the scores of single pairs."""

import csv
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from openveinnet import InputError, evaluate, load_dataset
from openveinnet.capture import read_capture
from openveinnet.datasets import person_digests, protocol
from openveinnet.evaluation import rates
from tests.evaluation.made_up import COLUMNS, Glimpse, write_table
from tests.pictures import write_picture

pytestmark = pytest.mark.usefixtures("rows", "no_page")

PAIRS = [("1L/2", "1L/1"), ("2R/3", "2R/1"), ("1L/3", "2R/2"), ("3L/1", "1L/1"), ("3R/2", "3L/2")]
SAME = [1, 1, 0, 0, 0]
LABELLED = [(f"{a}.png", f"{b}.png", same) for (a, b), same in zip(PAIRS, SAME, strict=True)]


def score(one, other, name="default"):
    matcher = Glimpse(name)
    templates = (matcher.extract(read_capture(f"set/{path}"), None)[None] for path in (one, other))
    return float(matcher.compare(*templates)[0, 0])


def exported(path):
    rows = csv.DictReader(Path(path).read_text("utf-8").splitlines())
    return {(r["probe_template_id"][8:], r["bio_ref_template_id"][8:]): float(r["score"]) for r in rows}


def figures(found):
    return found["genuine"], found["impostor"], found["failed_genuine"], found["eer"], found["at_threshold"]


def with_columns(rows, header, cells):
    write_table("set/manifest.csv", f"{COLUMNS},{header}", [(*row, *cells(*row[1:])) for row in rows])


@pytest.mark.parametrize(
    ("header", "lines", "separator"),
    [
        ("probe,reference", [row[:2] for row in LABELLED], ","),
        (
            "My pairs;;\nLabel;Reference;PROBE",
            [(s, b.replace("/", "\\"), f"./{a}") for a, b, s in LABELLED],
            ";",
        ),
        ("", [(same, a, b) for a, b, same in LABELLED], " "),
        (
            "",
            [(*pair, "target" if same else "nontarget") for pair, same in zip(PAIRS, SAME, strict=True)],
            " ",
        ),
        ("img1,img2,issame", LABELLED, ","),
        ("# no labels", [row[:2] for row in LABELLED], "\t"),
        (
            "1\t2",
            [("1L", 1, 2), ("2R", 1, 3), ("2R", 2, "1L", 3), ("1L", 1, "3L", 1), ("3L", 2, "3R", 2)],
            "\t",
        ),
    ],
)
def test_exactly_the_listed_pairs_are_scored(run, header, lines, separator):
    write_table("pairs.txt", header, lines, separator)
    Path("set/9L/1.png").write_bytes(b"")
    found, _ = run("evaluate set --pairs pairs.txt --out out --export bob-csv")
    scores = [score(a, b) for a, b, _ in LABELLED]
    assert list(exported("out/scores.csv").values()) == pytest.approx(scores)
    assert list(found["protocols"]) == ["listed"] and (found["captures"], found["failed_to_acquire"]) == (
        9,
        0,
    )
    assert figures(found["protocols"]["listed"]) == figures(rates(scores[:2], scores[2:], 0.5).to_dict())


def test_a_list_of_all_pairs_gives_the_full_protocol(run, rows):
    Path("set/9L/1.png").write_bytes(b"")
    with_columns(rows, "sex", lambda person, *_: ["F" if person % 2 else "m" if person == 4 else "M"])
    write_table("pairs.csv", "reference,probe", [(a[0], b[0]) for a, b in combinations(rows, 2)])
    full, listed = (
        run(f"evaluate set/manifest.csv --by Sex {more}")[0] for more in ("", "--pairs pairs.csv")
    )
    assert full["protocols"]["full"] == listed["protocols"]["listed"]
    assert full["by"] == listed["by"] and list(full["by"]["sex"]) == ["F", "M"]
    write_table("set/women.csv", COLUMNS, [row for row in rows if row[1] % 2])
    women = run("evaluate set/women.csv")[0]["protocols"]["full"]
    assert full["by"]["sex"]["F"] == women and women["intervals"] and women["failed_genuine"] == 2
    assert [pair["score"] for pair in full["worst_pairs"]["impostor"]] == [
        pair["score"] for pair in listed["worst_pairs"]["impostor"]
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("probe,reference\n1L/1.png,1L/9.png", "line 2: set has no capture 1L/9.png"),
        ("gone/1.png gone/2.png\n1L/1.png 1L/2.png", "line 1: set has no capture"),
        ("probe,reference\n1.png,1L/2.png", "1.png fits both"),
        ("probe,reference\n1L/1.png,", "path is empty"),
        ("probe,reference\n", "lists no pairs"),
        ("probe,reference,group\n1L/1.png,1L/2.png,def", "write dev, eval or train"),
        ("1 1L/1.png 2L/1.png", "the label is 1, but .* 2L and 1L"),
        ("1L/1.png 2L/1.png perhaps", "neither genuine"),
        ("1L/1.png 2L/1.png 0 0.25", "not 4 fields"),
        ("1L 1 7", "0 captures in a folder 1L have the number 7"),
        ("hello", "found no pair"),
        ("path,finger\nset/1L/1.png,a", "without roles or groups"),
    ],
)
def test_unusable_lists_say_why(text, message):
    Path("pairs.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        evaluate("set", pairs="pairs.txt")


def test_repeated_pairs_and_a_capture_against_itself_are_named(run):
    write_table("pairs.txt", "", [*LABELLED, LABELLED[0], ("1L/1.png", "1L/1.png", 1)])
    found, err = run("evaluate set --pairs pairs.txt")
    assert found["protocols"]["listed"]["genuine"] == 4 and "repeats pairs: 1" in err and "itself: 1" in err


def test_a_protocol_has_a_limit(monkeypatch, rows):
    monkeypatch.setattr(protocol, "MAX_PAIRS", 4)
    write_table("pairs.txt", "", LABELLED)
    for options in {"pairs": "pairs.txt"}, {"fuse": "other"}:
        with pytest.raises(InputError, match=r"limit (of|is) 4"):
            evaluate("set", **options)


def roles_and_groups(person, hand, shot):
    return "probe" if shot == 3 else "Enroll", "train" if person < 3 else "dev" if person < 9 else "eval"


def test_a_manifest_enrols_several_captures_and_fixes_the_threshold_on_dev(run, rows):
    with_columns(rows, "role,group", roles_and_groups)
    Image.new("L", (96, 48)).save("set/9L/1.png")
    Image.new("L", (96, 48)).save("set/10L/3.png")
    found, _ = run("evaluate set/manifest.csv --out out --export bob-csv --fmr 0.5")
    assert list(found["protocols"]) == ["full", "half", "listed", "dev", "eval"]
    scores = exported("out/scores-eval.csv")
    assert len(scores) == 16 * 16 and len(exported("out/scores-dev.csv")) == 12 * 12
    best = max(score("11R/3.png", f"12L/{shot}.png") for shot in (1, 2))
    assert scores["11R/3.png", "12L/1.png+12L/2.png"] == pytest.approx(best)
    assert scores["11R/3.png", "9L/1.png+9L/2.png"] == pytest.approx(score("11R/3.png", "9L/2.png"))

    genuine, impostor = (
        np.array([s for (a, b), s in scores.items() if (a.split("/")[0] == b.split("/")[0]) == same])
        for same in (True, False)
    )
    assert list(found["dev_eval"]) == ["eer", "0.5", "0.01", "0.001"] and found["dev_eval"]["0.001"] is None
    for point in filter(None, found["dev_eval"].values()):
        rejected = (genuine < point["threshold"]).sum()
        fmr = (impostor >= point["threshold"]).sum() / np.isfinite(impostor).sum()
        expected = {"fmr": fmr, "fnmr": (rejected + 1) / 16, "fnmr_scored": rejected / 15}
        for name, rate in (expected | {"hter": (fmr + rejected / 15) / 2}).items():
            low, high = point["eval"]["intervals"][name]
            assert point["eval"][name] == pytest.approx(rate) and low <= rate <= high

    again, _ = run("metrics out/scores-eval.csv --dev out/scores-dev.csv --fmr 0.5")
    for name in "eer", "0.5", "0.01":
        assert again["dev_eval"][name]["eval"] == found["dev_eval"][name]["eval"]


def test_a_protocol_alone_spares_its_training_people(rows):
    with_columns(rows, "role,group", roles_and_groups)
    matcher, dataset = Glimpse("trained"), load_dataset("set/manifest.csv")
    matcher.trained_on = person_digests(dataset.subset(c for c in dataset.captures if c.person == "1"))
    with pytest.raises(InputError, match="trained on 1 of"):
        evaluate(dataset, matcher)
    assert evaluate(dataset, matcher, pairs="set/manifest.csv").people == 14


def test_columns_about_something_else_are_no_protocol_but_a_slip_is_named(run, rows):
    with_columns(rows, "role,group", lambda person, *_: ("nurse", "control" if person > 8 else "test"))
    found, err = run("evaluate set/manifest.csv --by group")
    assert list(found["protocols"]) == ["full", "half"] and "group is not read as a protocol's" in err
    assert "choose from role, group, session" in run("evaluate set/manifest.csv --by age")[1]
    with_columns(rows, "role", lambda *row: [("enrol", "probe", "prob")[row[2] - 1]])
    assert "has the role 'prob'" in run("evaluate set/manifest.csv")[1]


def test_a_stray_mark_does_not_hide_a_group(rows):
    with_columns(rows, "group", lambda person, *_: ["Dev." if person < 7 else "eval"])
    assert list(protocol.manifest_protocol(load_dataset("set/manifest.csv"))) == ["dev", "eval"]


def test_bobs_empty_list_is_refused():
    Path("for_models.lst").write_text("")
    Path("for_probes.lst").write_text("1L/1 1L")
    with pytest.raises(InputError, match="lists no pairs"):
        evaluate("set", pairs=".")


@pytest.mark.parametrize("form", ["csv", "csv with matching", "lst", "lst with scores"])
def test_bobs_lists_give_what_the_manifest_does(run, rows, form):
    for group in "dev", "eval":
        own = [
            (p[:-4], f"{who}{hand}", n)
            for p, who, hand, n in rows
            if roles_and_groups(who, hand, n)[1] == group
        ]
        models, probes = [r[:2] for r in own if r[2] < 3], [r[:2] for r in own if r[2] == 3]
        pairs = list(product(probes, dict.fromkeys(finger for _, finger in models)))
        files = {
            "for_enrolling.csv": ("path,subject_id,template_id", [(p, f, f"m{f}") for p, f in models]),
            "for_probing.csv": ("key,subject_id,template_id", [(p, f, p) for p, f in probes]),
            "for_matching.csv": (
                "enroll_template_id,probe_template_id",
                [(f"m{m}", p) for (p, _), m in pairs],
            ),
            "for_models.lst": ("", [(p, f"m{f}", f) for p, f in models]),
            "for_probes.lst": ("", probes),
            "for_scores.lst": ("", [(p, f"m{m}", m, f) for (p, f), m in pairs]),
        }
        for name in [name for name in files if name.endswith(form[:3])][: 3 if "with" in form else 2]:
            write_table(f"nom/{group}/{name}", *files[name], "," if "csv" in form else " ")
    with_columns(rows, "role,group", roles_and_groups)
    ours, _ = run("evaluate set/manifest.csv --pairs set/manifest.csv --out ours")
    bobs, _ = run("evaluate set/manifest.csv --pairs nom --against ours")
    assert (bobs["protocols"], bobs["dev_eval"]) == (ours["protocols"], ours["dev_eval"])
    assert bobs["against"][0]["paired"]["eer"] == 0
    assert run("evaluate set/manifest.csv --pairs nom/eval")[0]["protocols"] == {
        "listed": ours["protocols"]["eval"]
    }


def test_fakes_count_apart(run, rows):
    plain, _ = run("evaluate set/manifest.csv")
    fakes = [(f"pa/{person}.png", person, "L", 4, "print") for person in range(1, 13)]
    for name, person, *_ in fakes:  # the even ones are good copies
        write_picture(Path("set", name), 99 if person % 2 else 2 * person, 7)
    Image.new("L", (96, 48)).save("set/pa/1.png")
    write_table("set/manifest.csv", f"{COLUMNS},attack", [*((*row, "") for row in rows), *fakes])
    found, _ = run("evaluate set/manifest.csv --out out --export bob-csv")
    assert (found["protocols"], found["failed_to_acquire"]) == (plain["protocols"], 0)
    accepted = sum(
        score(f"pa/{n}.png", f"{n}L/{shot}.png") >= 0.5 for n in range(2, 13) for shot in (1, 2, 3)
    )
    attacks = found["attacks"]
    assert (attacks["pairs"], attacks["failed"], attacks["at_threshold"]["iapar"]) == (36, 3, accepted / 36)
    assert attacks["at_threshold"]["interval"][0] < accepted / 36 < attacks["at_threshold"]["interval"][1]
    again, _ = run("metrics out/scores.csv out/scores-attacks.csv --threshold 0.5")
    assert again["attacks"]["at_threshold"] == attacks["at_threshold"]
    assert again["eer"] == plain["protocols"]["full"]["eer"]

    fused, _ = run("evaluate set/manifest.csv --fuse other")
    assert fused["attacks"]["pairs"] == 12 and "iapar" in fused["dev_eval"]["eer"]["eval"]


@pytest.mark.slow
def test_fusion_is_fitted_on_dev_alone_and_beats_each_matcher(run, rows):
    with_columns(rows, "group", lambda person, *_: ["dev" if person < 9 else "eval"])
    found, _ = run("evaluate set/manifest.csv --matcher a --fuse zz --out out --export bob-csv")
    first, second = found["fusion"]["matchers"]
    assert found["protocols"]["eval"]["eer"] < min(first["eval"]["eer"], second["eval"]["eer"])
    pair = "12L/2.png", "9R/1.png"
    expected = (
        first["weight"] * score(*pair, "a") + second["weight"] * score(*pair, "zz") + found["fusion"]["bias"]
    )
    assert exported("out/scores-eval.csv")[pair] == pytest.approx(expected, abs=1e-5)

    for name in "a", "zz":
        run(
            f"evaluate set/manifest.csv --pairs set/manifest.csv --matcher {name} --out {name} "
            "--export bob-csv"
        )
    header, *lines = Path("zz/scores-eval.csv").read_text().splitlines()
    Path("zz/scores-eval.csv").write_text("\n".join([header, *lines[::-1]]))
    line = (
        "metrics a/scores-eval.csv zz/scores-eval.csv --dev a/scores-dev.csv --dev zz/scores-dev.csv --fuse"
    )
    assert run(line)[0]["eer"] == pytest.approx(found["protocols"]["eval"]["eer"], abs=1e-3)
    Path("zz/scores-eval.csv").write_text("\n".join([header, *lines[1:]]))
    assert "must list the same pairs" in run(line)[1]

    write_picture(Path("set/12L/2.png"), 77)
    changed, _ = run("evaluate set/manifest.csv --matcher a --fuse zz")
    assert changed["fusion"]["bias"] == found["fusion"]["bias"] and changed["protocols"] != found["protocols"]


def test_fusion_needs_a_development_group(run):
    write_table("pairs.txt", "", LABELLED)
    assert "development group" in run("evaluate set --pairs pairs.txt --fuse other")[1]


def test_two_fingers_are_scored_in_their_positions(run, rows):
    Image.new("L", (96, 48)).save("set/2R/1.png")
    found, _ = run("evaluate set/manifest.csv --fuse-fingers 2 --out out --export bob-csv")
    listed, scores = found["protocols"]["listed"], exported("out/scores-listed.csv")
    assert (listed["genuine"], listed["impostor"], listed["failed_genuine"]) == (48, 48 * 47 // 2 - 48, 0)
    both = (score("3L/2.png", "1L/3.png") + score("3R/2.png", "1R/3.png")) / 2
    assert scores["3L/2.png+3R/2.png", "1L/3.png+1R/3.png"] == pytest.approx(both)
    assert scores["2L/1.png+2R/1.png", "1L/1.png+1R/1.png"] == pytest.approx(score("2L/1.png", "1L/1.png"))
    assert listed["eer"] < found["protocols"]["full"]["eer"]

    with_columns(rows, "role,group", roles_and_groups)
    grouped = run("evaluate set/manifest.csv --fuse-fingers 2")[0]["protocols"]
    assert (grouped["eval"]["genuine"], grouped["eval"]["impostor"]) == (8, 56)
    for line in "set --fuse-fingers 2", "set/manifest.csv --fuse-fingers 3":
        assert "must name people" in run(f"evaluate {line}")[1]
