"""Whatever score files hold, they give figures or an `InputError`."""

import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from openveinnet import InputError
from openveinnet.evaluation.scorefiles import read_scores
from tests.damage import damaged

SAMPLES = [
    ["probe_subject_id,bio_ref_subject_id,score\na,a,0.75\na,b,-0.25\nb,a,nan\nb,b,1\n"],
    ["score;probe_subject_id;bio_ref_subject_id;probe_person;bio_ref_person\n0,7;a;a;p;p\n0,2;a;b;p;q\n"],
    ["a a x 0.75\nb a x -0.25\na b y 1e-3\n"],
    ["0.75\n0.5\n", "a b 0.25\na c 12\n"],
]
SOUND = tuple(text.encode() for text in SAMPLES[0])
SCORES = st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=5)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scores")

    def read(contents):
        paths = [folder / f"{number}.txt" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        return read_scores(paths)

    return read


@settings(max_examples=400)
@example(contents=SOUND)
@given(contents=st.one_of(st.tuples(*map(damaged, texts)) for texts in SAMPLES))
@pytest.mark.slow
def test_damaged_score_files(read, contents):
    try:
        found = read(contents)
    except InputError as error:
        assert ".txt" in str(error) or "--format" in str(error)
        assert contents != SOUND
        return
    figures = json.loads(json.dumps(found.rates(0.5).to_dict(), allow_nan=False))
    assert figures["genuine"] and figures["impostor"] and 0 <= (figures["eer"] or 0) <= 1


@given(
    genuine=SCORES,
    impostor=SCORES,
    form=st.sampled_from(["bob-csv", "bob-4col", "pyeer"]),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,"]),
    start=st.sampled_from(["", "\ufeff", "\n\n", "My scores\n"]),
    end=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    notation=st.sampled_from([".4f", ".17e"]),
)
def test_scores_come_back_as_written(read, genuine, impostor, form, marks, start, end, notation):
    separator, point = marks
    ids = {"bob-csv": ("a,a,", "a,b,"), "bob-4col": ("a,a,x,", "a,b,x,"), "pyeer": ("", "a,b,")}[form]
    texts = [
        "".join(f"{names}{score:{notation}}{end}" for score in scores)
        for names, scores in zip(ids, (genuine, impostor), strict=True)
    ]
    if form != "pyeer":
        texts = [f"probe_subject_id,bio_ref_subject_id,score{end}" * (form == "bob-csv") + "".join(texts)]
    found = read([(start + text.replace(",", separator).replace(".", point)).encode() for text in texts])
    assert found.scores.tolist() == [float(f"{score:{notation}}") for score in genuine + impostor]
    assert found.is_genuine.tolist() == [True] * len(genuine) + [False] * len(impostor)
