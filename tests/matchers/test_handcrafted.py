import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from openveinnet import CaptureRefusedError, Matcher, evaluate, load_matcher
from openveinnet.capture import Geometry, crop_finger, read_capture
from openveinnet.matchers import FLOORS, HANDCRAFTED
from openveinnet.matchers.handcrafted.curvature import maximum_curvature
from openveinnet.matchers.handcrafted.filters import clahe, gabor
from openveinnet.matchers.handcrafted.scoring import correlations, miura_scores, pack
from openveinnet.matchers.handcrafted.tracking import repeated_line_tracking
from openveinnet.matchers.handcrafted.wide_lines import wide_lines
from openveinnet.synthetic import Sensor, capture

DETECTORS = {
    "mcp": lambda image, mask: maximum_curvature(image, mask, 2),
    "rlt": lambda image, mask: repeated_line_tracking(image, mask, 2000, 1, 11),
    "wld": lambda image, mask: wide_lines(image, mask, 6, 1, 57),
}


@pytest.fixture(scope="module")
def captures():
    sensor = Sensor.draw(5)  # the paper's wide line detector finds nothing in faint captures
    images = [capture(sensor, 0, person, 0, 0, shot) for person in range(3) for shot in range(2)]
    return [read_capture(image) for image in images], sensor.geometry


def test_mcp_and_wld_match_the_reference(shared):
    reference = np.load(shared / "reference" / "classical.npz")
    veins = maximum_curvature(read_capture(reference["mcp_image"]), reference["mcp_mask"], 3)
    assert (veins != reference["mcp_veins"]).sum() <= 50
    veins = wide_lines(read_capture(reference["wld_image"]), reference["wld_mask"], 5, 1, 41)
    assert np.array_equal(veins, reference["wld_veins"])


def test_mcp_reaches_its_error_rate_on_vera(shared):
    assert evaluate(shared / "data" / "vera", "mcp").protocols["full"].eer <= 0.03


@pytest.mark.parametrize("slope", [0, 0.3, -1])
@pytest.mark.parametrize("name", DETECTORS)
def test_a_dark_line_is_found_inside_the_mask_only(name, slope):
    rows, columns = np.mgrid[:64, :64]
    distance = np.abs(rows - 32 - slope * (columns - 32)) / np.hypot(1, slope)
    dome = 0.8 - ((rows - 32) ** 2 + (columns - 32) ** 2) / 20_000
    image = dome - 0.3 * np.exp(-((distance / 3) ** 2))
    mask = columns < 48
    veins = DETECTORS[name](image.astype(np.float32), mask)
    assert veins[mask & (distance < 1)].mean() > max(0.2, 3 * veins[mask & (distance > 5)].mean())
    assert not veins[:, 49:].any()


def plain_miura(trimmed, whole, reach, trim):
    core = trimmed[trim[0] : -trim[0], trim[1] : -trim[1]]
    padded = np.pad(whole, [(reach[0],) * 2, (reach[1],) * 2])[trim[0] : -trim[0], trim[1] : -trim[1]]
    windows = np.lib.stride_tricks.sliding_window_view(padded, core.shape).swapaxes(0, 1)
    window = windows[np.unravel_index((windows & core).sum((2, 3)).argmax(), windows.shape[:2])]
    return (window & core).sum() / max(window.sum() + core.sum(), 1)


@settings(max_examples=20)
@given(st.integers(0, 999), *[st.tuples(st.integers(1, 12), st.integers(1, 9))] * 2)
@pytest.mark.slow
def test_scores_follow_their_definitions(seed, reach, trim):
    a, b = np.random.default_rng(seed).random((2, 64, 30)) < 0.2
    packed = pack(a)[None], pack(b)[None]
    expected = (plain_miura(a, b, reach, trim) + plain_miura(b, a, reach, trim)) / 2
    assert miura_scores(*packed, reach, trim)[0, 0] == pytest.approx(expected)
    a, b = a[:50], b[:50]  # not a whole number of words
    expected = np.corrcoef(a.ravel(), b.ravel())[0, 1]
    assert correlations(pack(a)[None], pack(b)[None], a.size)[0, 0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", HANDCRAFTED)
def test_a_score_is_repeatable_and_symmetric(name, captures):
    (images, geometry), matcher = captures, load_matcher(name)
    templates = np.stack([matcher.extract(image, geometry) for image in images])
    assert np.array_equal(templates[0], load_matcher(name).extract(images[0], geometry))
    assert templates.shape[1] <= 8192 and matcher.threshold() is None
    scores = matcher.compare(templates, templates)
    assert np.array_equal(scores, scores.T)
    assert matcher.compare(templates[2:3], templates[5:6])[0, 0] == scores[2, 5]
    assert np.array_equal(matcher.compare(np.tile(templates, (7, 1)), templates), np.tile(scores, (7, 1)))
    assert scores.diagonal() == pytest.approx(1 if name.endswith("plain") else 0.5)


@pytest.mark.parametrize("name", DETECTORS)
def test_a_moved_finger_is_found_again_but_not_by_plain_correlation(name, captures):
    images, geometry = captures
    crop = crop_finger(images[0], geometry, (140, 400)).pixels
    views = crop[:-20, :-40], crop[20:, 40:], crop_finger(images[2], geometry, (120, 360)).pixels
    scores = {}
    for matcher in load_matcher(name), load_matcher(f"{name}-plain"):
        templates = np.stack([matcher.extract(view, Geometry("crop", "lying")) for view in views])
        scores[matcher.name] = matcher.compare(templates[:1], templates[1:])[0]
    assert scores[name][0] > 1.3 * scores[name][1]
    assert scores[f"{name}-plain"][0] < 0.2


@pytest.mark.parametrize(("low", "high"), [(0, 0), (1, 1), (0, 1)])
@pytest.mark.parametrize("name", [*HANDCRAFTED[:6], "mcp-clahe-gabor", *FLOORS])
def test_black_white_and_noise_are_refused(name, low, high):
    image = np.random.default_rng(0).uniform(low, high, (100, 300)).astype(np.float32)
    with pytest.raises(CaptureRefusedError):
        load_matcher(name).extract(image, Geometry("crop", "lying"))


def test_every_matcher_without_a_model_gets_the_second_crop(captures):
    class Own(Matcher):
        extract = compare = None

    image = captures[0][0]
    assert np.array_equal(crop_finger(image).pixels, crop_finger(image, version=2).pixels)
    for matcher in Own(), load_matcher("mcp"), load_matcher("pixels"):
        assert matcher.detect_geometry([image]).scale
        matcher.crop_version = 1
        assert matcher.detect_geometry([image]).scale is None


def test_gabor_keeps_veins_in_any_direction_and_drops_shading_and_grain():
    rows, columns = np.indices((96, 96))
    shading, grain = 0.2 + columns / 200, 0.05 * (-1.0) ** (rows + columns)
    for along in rows, columns, (rows + columns) / np.sqrt(2):
        veins = 0.1 * np.cos(2 * np.pi * along / 12)
        found = gabor((shading + grain + veins).astype(np.float32))
        assert np.abs(found - 0.5 - veins)[16:-16, 16:-16].max() < 0.005


def test_clahe_raises_a_faint_vein_in_both_the_dark_and_the_bright_half():
    rows, columns = np.indices((64, 192))
    faint = (np.where(columns < 96, 0.2, 0.7) + 0.03 * np.sin(rows)).astype(np.float32)
    for half in np.s_[:, :48], np.s_[:, -48:]:
        assert clahe(faint)[half].std() > 2 * faint[half].std()


def test_each_filter_changes_the_template(captures):
    (image, *_), geometry = captures
    names = [name for name in HANDCRAFTED if name.startswith("mcp")]
    assert len({load_matcher(name).extract(image, geometry).tobytes() for name in names}) == 5


def test_one_floor_sees_only_brightness_and_the_other_none_of_it(captures):
    images, geometry = captures
    crop, other = (crop_finger(images[n], geometry, (100, 250)).pixels for n in (0, 2))
    views = crop, 0.6 * crop, (other - other.mean()) * crop.std() / other.std() + crop.mean()
    scores = {}
    for matcher in map(load_matcher, FLOORS):
        templates = np.stack([matcher.extract(view, Geometry("crop", "lying")) for view in views])
        found = matcher.compare(templates, templates)
        assert np.array_equal(found, found.T)
        scores[matcher.name] = found[0, 1:]
    assert scores["brightness"][0] < -0.05 < -0.01 < scores["brightness"][1]
    assert scores["pixels"][0] > 0.95 > 0.5 > scores["pixels"][1]
