"""One pair of files has one score, by whichever way it reaches the matcher."""

import json

import pytest

from openveinnet import cli, compare, evaluate, load_dataset
from openveinnet.gallery import Gallery
from openveinnet.synthetic import write_dataset
from tests.capture.test_reading import FIRST, FORMS, SECOND, saved
from tests.capture.test_refusals import THINGS, as_bytes
from tests.gallery.fixtures import keys  # noqa: F401
from tests.service.running import Client, running


@pytest.mark.parametrize("matcher", ["default", "embedding", "v1"])
def test_every_command_and_http_give_a_pair_one_score(matcher, tmp_path, monkeypatch, capsys):
    def ask(*words):
        assert cli.main([*map(str, words), "--json"]) in (0, 1)
        return json.loads(capsys.readouterr().out)

    monkeypatch.chdir(tmp_path)
    write_dataset(tmp_path / "set", people=3, fingers=1, captures=1)
    dataset = load_dataset("set")
    reference, probe, *others = (capture.path for capture in dataset.captures)
    scores = {"compare": ask("compare", probe, reference, "--matcher", matcher)["score"]}
    scores["reversed"] = compare(reference.read_bytes(), probe, matcher).score

    for count in (3, 6):
        pairs = evaluate(dataset.subset(dataset.captures[:count]), matcher).worst_pairs["genuine"]
        (scores[f"evaluate {count}"],) = (p.score for p in pairs if probe in (p.first.path, p.second.path))

    ask("enroll", "Ann", reference, "--matcher", matcher)
    ask("enroll", "others", *others, "--force")
    scores["verify"] = ask("verify", "Ann", probe)["score"]
    searches = {"identify": ask("identify", probe), "shortlist": ask("identify", probe, "--shortlist", 1)}
    with (
        Gallery("gallery.db") as gallery,
        running(gallery) as url,
        Client(url, gallery.grant("tester", "admin")) as admin,
    ):
        scores["HTTP verify"] = admin.ask("verify", probe.read_bytes(), name="Ann").json()["score"]
        searches["HTTP identify"] = admin.ask("identify", probe.read_bytes()).json()
    for way, answer in searches.items():
        (scores[way],) = (each["score"] for each in answer["candidates"] if each["name"] == "Ann")
    assert scores == pytest.approx(dict.fromkeys(scores, scores["compare"]), abs=1e-4)


def test_http_reads_every_form_of_a_picture_and_refuses_an_empty_sensor(tmp_path):
    with Gallery(tmp_path / "gallery.db", create=True) as gallery, running(gallery) as url:
        gallery.enroll("Ann", [SECOND])
        with Client(url, gallery.grant("tester", "admin")) as admin:
            expected = gallery.verify("Ann", FIRST).score
            for form, make in FORMS.items():
                if isinstance(image := make(), bytes):
                    answer = admin.ask("verify", image, name="Ann").json()
                    slack = 0.02 if "JPEG" in form else 3e-3
                    assert answer["match"] and answer["score"] == pytest.approx(expected, abs=slack), form
            empty = saved(as_bytes(THINGS["empty sensor"]), "PNG")
            for route in "enroll", "verify", "identify":
                assert admin.ask(route, empty, name="Ann").status_code == 422
