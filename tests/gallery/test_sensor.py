"""Dirt, other sensors and turned fingers, with the shipped models on synthetic fingers."""

import json
from contextlib import suppress
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest

from benchmarks.matching.patterns import through
from openveinnet import CaptureRefusedError, Gallery, cli, compare, matchers
from openveinnet.capture import Geometry
from openveinnet.gallery import ConflictError
from openveinnet.gallery.rig import check_rig
from openveinnet.gallery.samples import Sample
from openveinnet.gallery.sensor import cohort, signature
from openveinnet.matchers.thresholds import Thresholds
from openveinnet.synthetic import Sensor, capture
from tests.gallery.fixtures import on_both, png, sql
from tests.service.running import Client, running

MODELS = sorted(Path(matchers.__file__).with_name("shipped").glob("v*/model.onnx"))
V1 = MODELS[0]
with_each_model = pytest.mark.parametrize("site", MODELS, ids=lambda path: path.parent.name, indirect=True)
FRAMES, LIT, CROPS = Sensor.draw(0), Sensor.draw(4), Sensor.draw(2, "crop")
HOUSEHOLD, STRANGERS = range(1, 6), range(6, 12)


@cache
def shot(finger, number=1, pattern=None, sensor=FRAMES):
    if pattern:
        return through(pattern, shot(finger, number, None, sensor) / 255)
    return capture(sensor, 7, finger, 1, 1, number)


@pytest.fixture
def site(location, request):
    with Gallery(location, create=True, matcher=getattr(request, "param", V1)) as gallery:
        yield gallery


def enrol(gallery, pattern=None, fingers=HOUSEHOLD):
    for finger in fingers:
        gallery.enroll(str(finger), shot(finger, 1, pattern))


def answers(gallery, fingers, pattern=None, **options):
    return [gallery.identify(shot(finger, 2, pattern), **options).name for finger in fingers]


@with_each_model
@pytest.mark.parametrize("pattern", ["banding", "mottle"])
def test_dirt_names_no_stranger_and_lets_the_enrolled_in(site, pattern):
    enrol(site, pattern)
    lenient = {"fpir": 0.005}  # harder on strangers, and the first model needs it for one of the household
    assert answers(site, STRANGERS, pattern, **lenient) == [None] * len(STRANGERS)
    assert answers(site, HOUSEHOLD, pattern, **lenient) == list("12345")
    assert answers(site, HOUSEHOLD, **lenient) == list("12345") and not site.dirty_readers()  # wiped


def test_known_impostors_alone_stop_strangers(site):
    for finger in HOUSEHOLD:
        site.enroll(str(finger), shot(finger, 1, "mottle"), force=True)
        site.reset_sensor()
    usual = matchers.load_matcher(V1).threshold(1e-4)
    results = {}
    for finger in STRANGERS:
        with suppress(CaptureRefusedError):
            results[finger] = site.identify(shot(finger, 2, "mottle"), door=f"door-{finger}")
    assert not any(result or result.cleaned for result in results.values())
    fooled = [(finger, r.candidates[0]) for finger, r in results.items() if r.candidates[0].score > usual]
    assert fooled
    for finger, best in fooled:
        assert not site.verify(best.name, shot(finger, 2, "mottle"), fmr=1e-4, door=f"gate-{finger}")


def blotched(finger, number):
    """Marks broader than a vein, which cleaning takes partly for the finger's shading."""
    image = shot(finger, number)
    field = cv2.GaussianBlur(np.random.default_rng(0).normal(size=image.shape), (0, 0), len(image) / 60)
    return through(None, image / 255 * (1 + 0.05 * field / field.std()))


def test_one_dirty_reference_does_not_let_everyone_in(site):
    site.enroll("1", blotched(1, 1))
    site.reset_sensor()  # as in a gallery of the first release
    named = []
    for finger in range(6, 20):
        with suppress(CaptureRefusedError):
            named.append(site.identify(blotched(finger, 2)).name)
    assert len(named) > 8 and not any(named[1:])  # nothing can be known of the first
    assert site.verify("1", blotched(1, 2))


@pytest.mark.parametrize(
    ("scores", "suspect", "rise"),
    [
        ([], False, 0),
        ([0.19] * 6, True, 0),
        ([0.3, 0.1] * 3, False, 0.3),
        ([0.9] + [0.13] * 5, False, 0.01),  # the same finger, enrolled again
        ([0.3], False, 0.15),
        ([], True, 0.3),
        ([0.15, 0.15], True, 0.075),
    ],
)
def test_the_threshold_rises_by_three_times_what_the_higher_half_lies_above_chance(scores, suspect, rise):
    thresholds = Thresholds(((1e-4, 0.35), (0.002, 0.3), (0.05, 0.2)), 1e-4)
    assert cohort.rise(thresholds, scores, suspect=suspect) == pytest.approx(rise)


def test_a_stranger_who_fails_again_and_again_does_not_shut_the_owner_out(site):
    enrol(site, "banding", fingers=[1])
    assert answers(site, [6, 7, 8] * 2 + [1], "banding")[1:] == [None] * 5 + ["1"]


@pytest.mark.parametrize("site", ["default"], indirect=True)
def test_a_clean_sensor_keeps_its_scores_whoever_comes_again_and_again(site):
    enrol(site)
    site.enroll("twin", shot(1, 3), force=True)
    for number in 1, 2, 3, 1, 2:
        assert site.verify("1", shot(1, number)) and not site.identify(shot(6, number))
    claim, pair = site.verify("2", shot(2, 2), fmr=1e-4), compare(shot(2, 2), shot(2))
    assert (claim.score, claim.threshold) == pytest.approx((pair.score, pair.threshold), abs=1e-4)
    assert site.info().needs_cleaning == []
    assert sql(site, "SELECT count(*) FROM sightings WHERE reader = ''")[0][0] < 5


def test_a_key_teaches_only_its_own_reader_and_admits_nobody_by_it(site):
    enrol(site)
    victim = shot(1) / 255
    veins = victim / (cv2.GaussianBlur(victim, (0, 0), 8) + 1e-3)
    for finger in STRANGERS[:4]:  # if this were divided out of a probe, it would add the victim's veins
        with suppress(CaptureRefusedError):
            site.identify(np.clip(shot(finger, 2) / 255 / veins.clip(0.7, 1.4) ** 2, 0, 1), door="liar")
    assert answers(site, STRANGERS[4:], door="liar") == [None, None]
    answers(site, STRANGERS[:3], "scratches", door="front")
    assert [site.identify(shot(2, 2, "scratches"), door=by).cleaned for by in ("front", "back", None)] == [
        True,
        False,
        False,
    ]


@on_both
def test_what_is_learned_is_stored_sealed_reported_and_erased(site, location, tmp_path, capsys):
    def cleaned(place):
        with Gallery(place, read_only=True) as other:
            return other.identify(shot(9, 2, "scratches"), door="front").cleaned

    enrol(site, fingers=(1, 2))
    answers(site, (1, 6, 7, 8), "scratches", door="front")
    (dirty,) = site.info().needs_cleaning
    assert dirty.reader == "front" and [e.outcome for e in site.events(1)] == ["needs cleaning"]
    assert cli.main(["gallery", "info", "--gallery", location]) == 0
    assert f"front has needed cleaning since {dirty.since}" in capsys.readouterr().out
    with running(site) as url, Client(url, site.grant("desk", "admin")) as admin:
        assert admin.get("/v1/sensor").json() == {"needs_cleaning": [vars(dirty)]}
        assert 'dirty_since_seconds{reader="front"}' in admin.get("/metrics").text
    site.rekey()
    site.backup(tmp_path / "backup.db")
    assert cleaned(tmp_path / "backup.db")
    assert not any(b"detail" in data for (data,) in sql(site, "SELECT data FROM sightings"))

    answers(site, [2], door="front")
    assert site.info().needs_cleaning == [] and site.events(1)[0].outcome == "clean"
    with Gallery(location) as other:
        answers(other, [1, 6], "scratches", door="side")  # not yet stored
        site.remove("1")
    remaining = sql(site, "SELECT DISTINCT person_id FROM captures")
    assert sql(site, "SELECT DISTINCT person_id FROM sightings") == remaining and not cleaned(location)
    site.reset_sensor()
    assert sql(site, "SELECT count(*) FROM sightings") == [(0,)]


def test_a_revoked_key_takes_what_it_taught_with_it(site):
    enrol(site, fingers=[1])
    site.grant("front")
    answers(site, (6, 7, 8), "scratches", door="front")
    assert site.dirty_readers()
    site.revoke("front")
    assert not site.dirty_readers() and sql(site, "SELECT reader FROM sightings") == [(None,)]


def test_a_lit_background_is_no_pattern():
    assert check_rig([shot(f, n, sensor=LIT) for f in range(1, 7) for n in (1, 2)], V1).findings[3].fit


def test_a_migration_cleans_the_kept_images_and_a_repeat_adds_nothing(site):
    for finger in HOUSEHOLD:
        site.enroll(str(finger), shot(finger, 1, "mottle"), keep_images=True)
    assert site.enroll("1", shot(1, 1, "mottle")).added == 0
    before = site.verify("1", shot(1)).score
    site.migrate(V1)
    assert site.verify("1", shot(1)).score > before + 0.05


@with_each_model
def test_another_sensors_frames_are_refused_by_a_gallery_of_crops(site):
    site.enroll("1", shot(1, sensor=CROPS))
    for attempt in lambda: site.enroll("2", shot(2), force=True), lambda: site.identify(shot(1)):
        with pytest.raises(CaptureRefusedError, match=r"it is a frame .* has crops") as refused:
            attempt()
        assert refused.value.code == "other_sensor"
    assert site.preview(shot(2)).code == "other_sensor"
    site.reset_sensor()  # as a gallery of the first release, which has no record of its sensor's shape
    with pytest.raises(CaptureRefusedError, match="another sensor"):
        site.attempt(shot(2), by="door")
    assert site.events(1)[0].reason == "other_sensor"
    with pytest.raises(CaptureRefusedError, match="another sensor"):
        site.enroll("2", shot(2))


@with_each_model
def test_another_resolution_or_a_short_finger_is_the_same_sensor_and_another_shape_is_not(site):
    enrol(site, fingers=[1])
    probe = shot(1, 2)
    assert site.verify("1", cv2.resize(probe, None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA), fmr=1e-4)
    assert site.preview(probe[:, : probe.shape[1] * 2 // 3]).code != "other_sensor"
    with pytest.raises(CaptureRefusedError, match="have the shape of"):
        site.identify(cv2.resize(probe, None, fx=2, fy=1.2))
    for size in (640, 480), probe.shape[::-1]:
        with pytest.raises(CaptureRefusedError, match="a standing finger"):
            site.identify(cv2.resize(np.rot90(probe), size))
    with pytest.raises(CaptureRefusedError) as empty:
        site.identify(0 * probe)
    assert empty.value.code == "too_dark"


@pytest.mark.parametrize("size", [(240, 320), (225, 301)])
def test_no_tight_capture_lets_another_shape_in_at_any_resolution(site, size):
    def flat(across, along, border):
        image = np.full((across, along), 0.5, np.float32)
        image[: across // 6] = image[-across // 6 :] = border
        return Sample("flat", image)

    geometry, known = Geometry("frame", "lying"), ()
    for borders in (0.45, 0.5, 0.55), (0.05,) * 60, (0.5,):
        seen = [signature.signature_of(flat(*size, border).image, geometry) for border in borders]
        known = signature.joined(known, seen)
        assert not signature.refusal(None, geometry, known, flat(*size, 0.4), detect=False)
        for other in (250, 665), (size[0], 638), (120, 320), (180, 479), (500, 1330):
            assert signature.refusal(None, geometry, known, flat(*other, 0.45), detect=False)


@pytest.mark.parametrize("site", MODELS[-1:], indirect=True)
@pytest.mark.parametrize("teach", ["enrolment", "match"])
def test_the_advice_for_a_changed_frame_works_and_the_new_shape_is_learned(site, teach):
    def cut(image):
        return image[len(image) // 8 : -len(image) // 8]

    enrol(site, fingers=(1, 2))
    with pytest.raises(CaptureRefusedError, match="gallery reset-sensor"):
        site.identify(cut(shot(1, 2)))
    site.reset_sensor()
    if teach == "match":
        assert site.attempt(cut(shot(1, 2)), by="front").name == "1"
    else:
        site.enroll("3", cut(shot(3)))
    assert site.identify(cut(shot(2, 2))).name == "2"
    with pytest.raises(CaptureRefusedError, match="have the shape of"):
        site.enroll("4", cv2.resize(shot(4), None, fx=2.2, fy=1))


def test_a_sensor_that_cuts_round_the_finger_may_cut_badly(site):
    def cut(finger, width, length):
        return cv2.resize(shot(finger, sensor=CROPS), (length, width)[:: 1 if lying else -1])

    lying = CROPS.geometry.pose == "lying"
    site.enroll("1", cut(1, 100, 300))
    assert site.preview(cut(3, 175, 290)).code == "other_sensor"
    site.enroll("2", cut(2, 110, 290))
    assert site.preview(cut(3, 175, 290)).code != "other_sensor"


@with_each_model
def test_a_finger_turned_round_is_not_enrolled_again(site):
    enrol(site, fingers=(1, 2))
    with pytest.raises(ConflictError, match=r"already enrolled for 2, .* the other way") as conflict:
        site.enroll("other", shot(2, 2)[::-1, ::-1])
    assert conflict.value.code == "finger_taken"


def test_the_quality_and_the_code_reach_every_caller(site, monkeypatch):
    monkeypatch.setattr(type(matchers.load_matcher(V1)), "capture_quality", lambda self, template: 0.25)
    assert site.enroll("1", shot(1)).qualities == (0.25,) and site.verify("1", shot(1)).quality == 0.25
    assert site.identify(shot(1)).quality == 0.25 and compare(shot(1), shot(2), V1).qualities == (0.25, 0.25)
    with running(site) as url, Client(url, site.grant("door")) as reader:
        assert reader.ask("preview", shot(1)).json()["quality"] == 0.25
        assert reader.ask("identify", 0 * shot(1)).json()["code"] == "too_dark"


@pytest.mark.parametrize(
    ("change", "faults"),
    [
        (lambda image: image, set()),
        (lambda image: through("banding", image / 255), {"pattern"}),
        (lambda image: image // 12, {"exposure"}),
        (lambda image: cv2.GaussianBlur(image, (0, 0), 14), {"focus"}),
        (lambda image: 0 * image, {"exposure"}),
        (lambda image: np.pad(image[100:], ((0, 100), (0, 0)), "edge"), {"framing"}),
    ],
    ids=["fit", "banding", "dark", "blurred", "black", "aside"],
)
@pytest.mark.parametrize("model", MODELS, ids=lambda path: path.parent.name)
def test_a_rig_is_checked(tmp_path, monkeypatch, capsys, model, change, faults):
    monkeypatch.chdir(tmp_path)
    for finger in range(1, 5):
        (folder := Path("rig", f"finger{finger}")).mkdir(parents=True)
        for number in 1, 2:
            (folder / f"{number}.png").write_bytes(png(change(shot(finger, number))))
    assert cli.main(["check", "rig", "--matcher", str(model), "--json"]) == (3 if faults else 0)
    report = json.loads(capsys.readouterr().out)
    found = {finding["topic"] for finding in report["findings"] if finding["advice"]}
    assert faults <= found and report["fit"] == (not found), report
    if faults == {"pattern"}:
        rows = cv2.imread(report["picture"], cv2.IMREAD_GRAYSCALE).mean(axis=1)
        bands = through("banding", np.full(shot(1).shape, 0.5))[:, 0]
        assert np.corrcoef(rows[90:150], bands[90:150])[0, 1] > 0.5  # where the fingers lie


def test_a_rig_is_checked_without_labels():
    result = check_rig([shot(finger, number) for finger in (1, 2, 3) for number in (1, 2)], V1)
    assert result and result.fingers == 3


@pytest.mark.slow
def test_a_check_takes_four_captures_of_a_finger_and_no_finger_for_a_pattern(tmp_path):
    assert cli.main(["synth", "--out", str(tmp_path), "--people", "3", "--captures", "3"]) == 0
    assert check_rig(tmp_path, MODELS[-1]).captures == 6 * 4
    loose = check_rig(sorted(tmp_path.glob("*/*_[12].png")), MODELS[-1])
    assert [finding.figures["shared_by"] for finding in loose.findings if finding.topic == "pattern"] == [0]
