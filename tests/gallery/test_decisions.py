import unicodedata
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.common import GEOMETRY, picture
from openveinnet import CaptureRefusedError, Gallery, InputError, compare, load_matcher
from openveinnet.gallery import AttemptPolicy, ConflictError, GalleryError, NotEnrolledError
from openveinnet.gallery.names import clean_name
from openveinnet.matchers import Model, shipped
from openveinnet.matchers.thresholds import Thresholds
from tests.capture.test_refusals import THINGS, as_bytes
from tests.gallery.fixtures import cosine_matcher, names, on_both, png
from tests.pictures import PixelMatcher


def test_a_pair_has_one_score_and_one_threshold(gallery):
    probe = picture(2, 4)
    pair = compare(probe, picture(2), **GEOMETRY)
    claim, search = gallery.verify("person-2", png(probe), fmr=1e-4), gallery.identify(probe / 255)
    assert claim and claim.threshold == pair.threshold
    assert [claim.score, search.candidates[0].score] == pytest.approx([pair.score] * 2, abs=1e-4)
    assert [candidate.name for candidate in search.candidates] == ["person-2", "person-1"]


def test_others_and_strangers_are_not_recognised(gallery):
    assert not gallery.verify("person-1", picture(2, 1))
    stranger = gallery.identify(picture(3))
    assert not stranger and stranger.name is None and len(stranger.candidates) == 2


def test_rates_hold_per_attempt(gallery):
    threshold = load_matcher("default").threshold
    gallery.enroll("person-1", picture(3), "thumb")
    assert gallery.verify("person-1", picture(3, 1)).threshold == pytest.approx(threshold(1e-6 / 3))
    one = gallery.verify("person-1", picture(3, 1), "thumb", fmr=1e-2)
    assert (one.finger, one.threshold, one.extrapolated) == ("thumb", threshold(1e-2), False)
    assert not gallery.verify("person-1", picture(3, 1), "default")
    usual, loose = gallery.identify(picture(1)), gallery.identify(picture(1), fpir=1e-3, shortlist=1)
    assert (usual.threshold, loose.threshold) == pytest.approx((threshold(1e-6 / 3), threshold(1e-3 / 4)))


def test_a_large_search_shares_its_rate_and_misses_nobody_for_a_far_embedding(gallery):
    with gallery.store.records(write=True) as records:
        near, owner = records.of_person("person-1")[0].template, records.of_person("person-2")[0].template
        for number in range(400):  # person-2's embedding with another's map
            records.add(f"decoy-{number}", "1", [(owner[:256] + near[256:], None)])
        far = replace(records.of_person("person-2")[0], template=near[:256] + owner[256:])
        records.rewrite(far, None)
        records.note_change(far.person_id)
    assert not gallery.identify(picture(2), shortlist=300)
    found = gallery.identify(picture(2))
    assert found.name == "person-2" and found.threshold == pytest.approx(
        load_matcher("default").threshold(1e-4 / 403)
    )


def test_a_rate_that_cannot_be_promised_is_refused(gallery):
    least = load_matcher("default").thresholds().table[0][0]
    with pytest.raises(InputError, match=f"the least is {3 * least:g}"):
        gallery.identify(picture(1), fpir=2 * least)
    assert gallery.identify(picture(1), fpir=3 * least).extrapolated
    for rate in 0, 1, float("nan"):
        with pytest.raises(InputError, match="between 0 and 1"):
            gallery.verify("person-1", picture(1), fmr=rate)


@given(st.floats(1e-4, 0.9), st.integers(1, 10**5))
def test_the_shares_of_a_rate_never_add_up_to_more(rate, references):
    exponential = Thresholds(((1e-9, -np.log(1e-9)), (1e-2, -np.log(1e-2))), 1e-5)
    threshold, _ = exponential.for_attempt(rate, references, "FPIR")
    assert references * np.exp(-threshold) <= rate * (1 + 1e-6)


def test_a_setting_that_would_be_ignored_is_refused(gallery):
    for policy, claims in ({"fmr": 1e-7}, False), ({"fpir": 1e-7}, True), ({"shortlist": 5}, True):
        AttemptPolicy(**policy).check_used(claims=not claims)
        with pytest.raises(InputError, match="is for a"):
            AttemptPolicy(**policy).check_used(claims=claims)
    with pytest.raises(InputError, match="needs a name"):
        gallery.attempt(picture(1), None, "thumb", by="door")


@on_both
def test_the_shortlist_follows_enrolments_and_removals(gallery, either_roster):
    for number in range(3, 9):
        gallery.enroll(f"person-{number}", picture(number))
    for number in 1, 5, 8:
        gallery.remove(f"person-{number}")
    gallery.enroll("person-9", picture(9))
    found = [gallery.identify(picture(number, 3), shortlist=1) for number in range(1, 10)]
    assert [result.name for result in found] == [
        None if n in (1, 5, 8) else f"person-{n}" for n in range(1, 10)
    ]
    assert {(result.references, len(result.candidates)) for result in found} == {(6, 1)}


def test_enrolment_checks_its_captures(gallery):
    for name, images, message in [
        ("new", [picture(3), picture(3, 1), picture(4)], "capture 3 does not show the same finger"),
        ("new", [picture(3), picture(3, 1), picture(4), picture(4, 1)], "one finger at a time"),
        ("person-1", [picture(3)], "does not match the finger of person-1"),
        ("new", [picture(2, 1)], "already enrolled for person-2"),
    ]:
        with pytest.raises(ConflictError, match=message):
            gallery.enroll(name, images)
    assert [person.fingers[0].captures for person in gallery.people()] == [2, 1]
    assert gallery.enroll("new", picture(2, 1), force=True).added == 1


def test_captures_are_added_once_and_to_the_right_finger(gallery):
    result = gallery.enroll("person-1", [picture(1, 1), picture(1, 2), picture(1, 2)])
    assert (result.finger, result.added, result.captures) == ("default", 1, 3)
    gallery.enroll("person-1", picture(3), "thumb")
    with pytest.raises(InputError, match="several fingers"):
        gallery.enroll("person-1", picture(3, 1))


def test_an_enrolment_stops_reading_at_its_limit_of_pixels(gallery):
    flat = np.zeros((6000, 6000), np.uint8)
    with pytest.raises(InputError, match="100 megapixels in all"):
        gallery.enroll("new", [flat, flat, flat, b"never read"])


def test_enrolment_has_limits(gallery):
    for images in [], [picture(1)] * 33:
        with pytest.raises(InputError, match="1 to 32 captures"):
            gallery.enroll("person-1", images)
    with pytest.raises(InputError, match="would have 33"):
        gallery.enroll("person-1", [picture(1, shot) for shot in range(2, 33)])
    for label in "123456789":
        gallery.enroll("person-1", picture(1), label, force=True)
    with pytest.raises(InputError, match="10 fingers"):
        gallery.enroll("person-1", picture(1), "eleventh", force=True)


@pytest.mark.parametrize("thing", ["black", "white", "noise", "empty sensor"])
def test_no_finger_is_never_enrolled_or_matched(gallery, thing):
    image = as_bytes(THINGS[thing])
    for attempt in (
        lambda: gallery.enroll("new", [picture(3), image], force=True),
        lambda: gallery.verify("person-1", image),
        lambda: gallery.identify(image),
    ):
        with pytest.raises(CaptureRefusedError, match="is refused"):
            attempt()
    assert names(gallery) == ["person-1", "person-2"]


def test_the_first_enrolment_decides_the_geometry_until_the_gallery_is_empty(gallery):
    with pytest.raises(InputError, match="holds crops"):
        gallery.enroll("new", picture(3), kind="frame")
    for name in names(gallery):
        gallery.remove(name)
    assert gallery.identify(picture(1)).candidates == ()
    with gallery.store.records() as records:
        assert records.settings.geometry is None


@on_both
def test_names_stay_text(gallery):
    odd = ["José/指 1", "=1+1", "<b>", "01", "1", "'; DROP TABLE people; --", "100%"]
    for number, name in enumerate(odd, 3):
        gallery.enroll(name, picture(number), name)
    assert set(names(gallery)) == {*odd, "person-1", "person-2"}
    assert gallery.verify(unicodedata.normalize("NFD", " José/指 1 "), picture(3, 1)).finger == "José/指 1"
    assert [person.name for person in gallery.people("%")] == ["100%"]
    assert [person.name for person in gallery.people("PERSON", offset=1, limit=5)] == ["person-2"]
    with pytest.raises(NotEnrolledError, match="did you mean person-1"):
        gallery.verify("Person-1", picture(1))


@pytest.mark.parametrize("name", ["", "  ", "x" * 101, "two\nlines", "nul\0", "\udc80"])
def test_what_is_no_name_is_refused(name):
    with pytest.raises(InputError, match="a name"):
        clean_name(name)


def test_a_model_without_thresholds_decides_nothing(location):
    with Gallery(location, create=True, matcher=cosine_matcher()) as gallery:
        gallery.enroll("person-1", picture(1), force=True, **GEOMETRY)
        with pytest.raises(GalleryError, match="calibrate"):
            gallery.verify("person-1", picture(1))


def test_a_gallery_keeps_its_own_matcher(gallery, location, monkeypatch):
    monkeypatch.setattr("openveinnet.matchers.shipped.FOLDER", Path("no such model"))
    monkeypatch.setattr(
        "openveinnet.gallery.administration.maintenance.load_matcher", lambda name: cosine_matcher()
    )
    with Gallery(location, create=True) as upgraded:
        probe = picture(1, 2)
        assert upgraded.verify("person-1", probe) == gallery.verify("person-1", probe)
    with pytest.raises(InputError, match="gallery migrate"):
        Gallery(location, matcher="another")
    with pytest.raises(InputError, match="not pixels"):
        Gallery(location, matcher=PixelMatcher())


@pytest.mark.parametrize("name", ["default", "embedding"])
def test_a_moving_name_opens_a_gallery_of_an_older_model(location, name):
    Gallery(location, create=True, matcher={"default": "v1", "embedding": "v1-embedding"}[name]).close()
    first, second = (Path(shipped.__file__).with_name(version) / "model.onnx" for version in ("v1", "v2"))
    for matcher in name, load_matcher(name):
        with Gallery(location, matcher=matcher) as gallery:
            assert gallery.info().model_sha256 == Model.open(first).digest
    for other in second, {"default": "embedding", "embedding": "default"}[name]:
        with pytest.raises(InputError, match="gallery migrate"):
            Gallery(location, matcher=other)
