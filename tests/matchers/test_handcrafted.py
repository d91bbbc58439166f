import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from openveinnet import CaptureRefusedError, evaluate, load_matcher
from openveinnet.capture import Geometry, crop_finger, read_capture
from openveinnet.matchers import HANDCRAFTED
from openveinnet.matchers.handcrafted.curvature import maximum_curvature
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
@pytest.mark.parametrize("name", HANDCRAFTED)
def test_black_white_and_noise_are_refused(name, low, high):
    image = np.random.default_rng(0).uniform(low, high, (100, 300)).astype(np.float32)
    with pytest.raises(CaptureRefusedError):
        load_matcher(name).extract(image, Geometry("crop", "lying"))
