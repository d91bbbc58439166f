"""A pair of pictures has one score, by whichever way and in whichever format it arrives."""

import json

import pytest

from benchmarks.gallery_common import GEOMETRY, picture
from openveinnet import Gallery, cli, evaluate
from tests.capture.test_reading import FIRST, FORMS, SECOND
from tests.gallery.fixtures import MODEL, png
from tests.service.running import Client, running


def test_every_command_and_route_gives_one_score(gallery, location, tmp_path, capsys):
    def printed(*arguments):
        assert cli.main([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    for finger in 2, 3:
        (folder := tmp_path / "set" / str(finger)).mkdir(parents=True)
        for shot in 0, 1:
            (folder / f"{shot}.png").write_bytes(png(picture(finger, shot)))
    reference, probe = sorted(tmp_path.glob("set/2/*"))
    pairs = evaluate(tmp_path / "set", MODEL, **GEOMETRY).worst_pairs["genuine"]
    scores = [
        next(pair.score for pair in pairs if pair.first.path.parent.name == "2"),
        printed("compare", reference, probe, "--matcher", MODEL, "--kind", "crop")["score"],
        printed("verify", "person-2", probe, "--gallery", location)["score"],
        printed("identify", probe, "--gallery", location)["candidates"][0]["score"],
        printed("identify", probe, "--gallery", location, "--shortlist", 1)["candidates"][0]["score"],
    ]
    with running(gallery) as url, Client(url, gallery.grant("desk", "admin")) as admin:
        scores.append(admin.ask("verify", probe.read_bytes(), name="person-2").json()["score"])
        scores.append(admin.ask("identify", probe.read_bytes()).json()["candidates"][0]["score"])
    assert max(scores) - min(scores) < 1e-4


def test_every_format_gives_nearly_one_score_over_http(location):
    files = {form: data for form, make in FORMS.items() if isinstance(data := make(), bytes)}
    with Gallery(location, create=True, matcher=MODEL) as gallery:
        gallery.enroll("person-1", SECOND)
        plain = gallery.verify("person-1", FIRST).score
        with running(gallery) as url, Client(url, gallery.grant("desk", "admin")) as admin:
            for form, data in files.items():
                answer = admin.ask("verify", data, name="person-1").json()
                assert answer["match"], form
                assert answer["score"] == pytest.approx(plain, abs=0.02 if "JPEG" in form else 3e-3), form
