import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from openveinnet import InputError
from openveinnet.evaluation import Export
from openveinnet.evaluation.scorefiles import exports, pooling, read_scores
from tests.evaluation.made_up import make_dataset, make_templates, measure
from tests.pictures import PixelMatcher

FORMATS = ("bob-csv", "bob-4col", "pyeer")
HEADER = "probe_subject_id,bio_ref_subject_id,score\n"
NAMES = ("José/指 1", "=1+1", "<b>", "01", "1", 'a,"b";=c', "a b", "a%20b", "#", "a\nb")


@pytest.fixture
def read(tmp_path):
    def read(*texts, names=("one.txt", "two.txt"), form=None):
        for name, text in zip(names, texts, strict=False):
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        found = read_scores([tmp_path / name for name in names[: len(texts)]], form)
        return found.scores[found.is_genuine].tolist(), found.scores[~found.is_genuine].tolist()

    return read


@pytest.mark.parametrize("failed", [(), (0, 7, 8)])
def test_exports_give_the_figures_of_their_evaluation(tmp_path, failed):
    dataset = make_dataset([3] * 20)
    acquired = ~np.isin(np.arange(60), failed)
    full = measure(dataset, make_templates(dataset), acquired, export=Export(tmp_path, FORMATS)).protocols[
        "full"
    ]
    assert read_scores([tmp_path / "scores.csv"]).rates(0.5).to_dict() == full.to_dict()
    four_columns = read_scores([tmp_path / "scores-4col.txt"]).rates(0.5)
    assert replace(four_columns, intervals=None).to_dict() == replace(full, intervals=None).to_dict()
    pyeer = read_scores([tmp_path / "impostor.txt", tmp_path / "genuine.txt"]).rates(0.5)
    assert (pyeer.genuine, pyeer.impostor) == (60 - full.failed_genuine, 1710 - full.failed_impostor)
    assert pyeer.fmr == full.fmr and (pyeer.eer == full.eer) == (not failed)
    assert len(list(tmp_path.glob("[!.]*"))) == 4


def test_names_stay_distinct_text(tmp_path):
    dataset = make_dataset([2] * len(NAMES))
    dataset = dataset.subset(
        replace(c, finger=NAMES[int(c.finger)], path=Path("/set", NAMES[int(c.finger)], c.path.name))
        for c in dataset.captures
    )
    measure(dataset, make_templates(dataset), export=Export(tmp_path, FORMATS))
    text = (tmp_path / "scores.csv").read_text("utf-8")
    rows = list(csv.DictReader(text.splitlines()))
    assert {"finger:José/指 1", "finger:=1+1", "finger:01", "finger:<b>"} < {
        r["probe_subject_id"] for r in rows
    }
    assert ";" not in text and len(rows) == 190
    for name, fields in ("scores-4col.txt", 4), ("impostor.txt", 3):
        assert {len(line.split()) for line in (tmp_path / name).read_text("utf-8").splitlines()} == {fields}
    for name in "scores.csv", "scores-4col.txt":
        assert read_scores([tmp_path / name]).is_genuine.sum() == len(NAMES)


def test_an_interrupted_export_leaves_the_earlier_one(tmp_path):
    class Failing(PixelMatcher):
        def compare(self, probes, references):
            if len(probes) > 2:
                raise KeyboardInterrupt
            return super().compare(probes, references)

    dataset = make_dataset([2, 2])
    (tmp_path / "scores.csv").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        measure(dataset, make_templates(dataset), matcher=Failing(), export=Export(tmp_path, FORMATS))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    "texts",
    [
        [HEADER + "a,a,0.75\na,b,-0.25\nb,a,1\n"],
        [
            "\ufeffScores of run 2;;\r\n;;\r\nSCORE;Probe Subject ID;BIO_REF_SUBJECT_ID\r\n"
            "0,75;a;a\r\n\r\n−0,25;a;b\r\n1;b;a"
        ],
        [HEADER + 'a,a,"0,75"\n' + HEADER + 'a,b,"-2,5E-01",\n b , a ,1\n'],
        [HEADER + "a,a,0.75\n", HEADER + "a,b,-0.25\nb,a,1\n"],
        ["a a x 0.75\n# a note\n\nb  a\tx -.25\na b y 1\n"],
        ["My scores;;;\nclaimed;real;label;score\na;a;C:\\my x.png;0,75\nb;a;x;-0,25\n;;;\na;b;y;1;\n"],
        ["Jos\u00e9 Jose\u0301 x 0.75\nb a x -0.25\na b y 1\n"],
        ["a,a,x,0.75\nb,a,x,-0.25\na,b,y,1\n"],
        ["a a x 0,75\nb a x -0,25\na b y 1\n"],
        ["0.75\n", "-0.25\n1\n"],
        ["\ufeffScore\r\n0,75\r\n", "Score\r\n-0,25\r\n\r\n1\r\n"],
        ["a 1.png b.png 0.75 \n", "a b -0.25\nmy a c 1\n"],
        ["a\t0,75\n", "a;-0,25;;\nb;1;;\n"],
    ],
)
def test_files_as_people_save_them(read, texts):
    assert read(*texts) == ([0.75], [-0.25, 1])


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([""], "no scores"),
        ([HEADER], "holds no scores"),
        (["0.5\n0.25\n"], "pyeer's two files"),
        ([b"\xff\xfea\x00"], "not UTF-8"),
        (["x" * 70_000], "line above the limit"),
        ([HEADER + "a,a,0,75\n"], "line 2: more cells"),
        ([HEADER + "a,a,\n"], "line 2: the score is empty"),
        ([HEADER + "a,a,75%\n"], "'75%' is not a plain number"),
        ([HEADER + "a,a,1e999\n"], "too large"),
        ([HEADER + ",a,1\n"], "id is empty"),
        (["probe_person,bio_ref_person," + HEADER + "p,,a,a,1\n"], "line 2: .* person's id is empty"),
        ([HEADER + 'a,a,"−1,234"\na,b,987\n'], "decimals or for thousands"),
        (["probe_subject_id,model,bio_ref_subject,score\na,a,b,1\n"], "no header with the columns"),
        ([HEADER + "a,b,1\n"], "no genuine pairs"),
        ([HEADER + "a,a,1\n"], "no impostor pairs"),
        ([HEADER + "a,a,1\nA,a,0\n"], "letter case"),
        ([HEADER + "O'Neil,O\u2019Neil,1\na,a,0\n"], "stray mark"),
        (["label,score\necht,0.9\nfalsch,0.1\n"], "a score and a label such as genuine"),
        ([HEADER + 'a,a,"1,234"\na,b,987\n'], "decimals or for thousands"),
        (["a;a;x;1.234\na;b;x;987\n"], "decimals or for thousands"),
        ([HEADER + 'a,a,"1,234"\na,b,0.5\n'], "mixes points and commas"),
        (["a a x inf\na a x 0.5\na b x 0.25\n"], "line 1: the score 'inf'"),
        (["a a x 0.5\na b my x 0.25\n"], "line 2: expected 4 fields, not 5"),
        (["a,a,x,\na,a,y,0.5\na,b,x,0.25\n"], "line 1: expected 4 fields, not 3"),
        (["c,c,x,about 0.5\na,a,y,0.5\na,a,z,0.5\na,b,x,0.25\n"], "line 1: the score 'about 0.5'"),
        (["Scores of run 2\na a x 0.5\na b x 0.25\n"], "title or a score"),
        (["Genuine 2024\n0.5\n", "0.25\n"], "title or a score"),
        (["b,c,\na,c,0.5\na,d,0.5\n", "0.25\n"], "line 1: the score is empty"),
        (["\uff10\uff0e\uff15\n0.5\n", "0.25\n"], "line 1: the score"),
        (["a,b,0.5\na,c,0.75\nTotal,,1.25\n", "0.25\n"], "line 3: Total is no pair's score"),
        (["genuine,n/a\ngenuine,0.9\nimpostor,0.1\n"], "line 1: the score 'n/a'"),
        (["label,score\ngenuine,inf\ngenuine,0.9\nimpostor,0.1\n"], "line 2: the score 'inf'"),
        (["0.5\n#N/A\n", "0.25\n"], "line 2: the score '#N/A'"),
        (["score,label\n0.5,1\n", "0.25\n"], "last column"),
        (["a a x 0.5\n", "a b x 0.25\n"], "--format"),
        (["genuine,0.9\nimpostor,0.1\n", "0.25\n"], "has no labels"),
        (["label,cosine,seconds\n1,0.9,0.1\n0,0.1,0.2\n"], "name the right one 'score'"),
        (["score,actual,decided\n0.9,1,1\n0.7,0,1\n0.1,0,0\n"], "name the true one 'label'"),
        (["score,is_impostor\n0.9,0\n0.1,1\n"], "1 marks an impostor"),
    ],
)
def test_doubtful_files_are_refused_with_the_cause(read, texts, message):
    with pytest.raises(InputError, match=message):
        read(*texts)


def test_the_format_can_be_named(read):
    texts = "a b x 0.5\n", "a a x 0.25\n"
    assert (read(*texts, form="pyeer"), read(*texts, form="bob-4col")) == (([0.5], [0.25]), ([0.25], [0.5]))


@pytest.mark.parametrize(
    ("limit", "message"),
    [("MAX_IDS", "limit of 0 fingers"), ("MAX_FILES", "1 to 0 score files"), ("MAX_GIGABYTES", "is 0 GB")],
)
def test_other_limits(read, monkeypatch, limit, message):
    monkeypatch.setattr(pooling, limit, 0)
    with pytest.raises(InputError, match=message):
        read("a a x 1\na b x 0\n")


def test_too_many_scores_are_refused(read, monkeypatch, tmp_path):
    monkeypatch.setattr(pooling, "MAX_LINES", 2)
    monkeypatch.setattr(exports, "MAX_LINES", 2)
    for texts in ["1\n2\n", "3\n"], ["refused\rbefore\rparsing\r"]:
        with pytest.raises(InputError, match="limit of 2 lines"):
            read(*texts)
    with pytest.raises(InputError, match="at most 2"):
        Export(tmp_path, ["pyeer"]).check(make_dataset([2, 1]), PixelMatcher(), {"": 3})
