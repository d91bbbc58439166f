"""With a judge that knows the fingers, so that only the cutting into presentations is on trial."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.common import picture
from openveinnet import CaptureRefusedError, InputError
from openveinnet.live.frames import Frame
from openveinnet.live.presenting import Follower, placements
from openveinnet.live.screening import screened
from openveinnet.live.sources import frames_of
from tests.live.scenes import BLACK, HOUSING, visit
from tests.live.streams import exposures

FINGER = picture(1, 2)
DARK = FINGER // 8


def judge(capture):
    if np.median(capture) < 30 or np.median(capture) > 240:
        raise CaptureRefusedError("it is too dark", code="too_dark")


def cut(frames, judge=judge, fps=15):
    hints = []
    found = list(placements(frames_of(frames, fps), judge, lambda hint: hints.append(hint.code)))
    return found, [placed.fault and placed.fault.code for placed in found], hints


@settings(max_examples=12)
@given(
    st.sampled_from([BLACK, HOUSING, BLACK + np.uint8(255)]),
    st.sampled_from([8, 15, 30, 60]),
    st.sampled_from([0.0, 0.3, 1.5]),
    st.sampled_from([0.0, 0.6]),
    st.sampled_from([0, 5]),
)
@pytest.mark.slow
def test_each_finger_gives_one_capture_soon_after_it_lies_still(empty, fps, slide, tremble, noise):
    manner = {"fps": fps, "slide": slide, "tremble": tremble, "noise": noise}
    one = visit(1, empty, **manner)
    found, faults, _ = cut(one + visit(2, empty, **manner) + one, fps=fps)
    assert faults == [None] * 3
    assert found[0].seconds <= 0.4 + slide + tremble + 0.45
    assert np.abs(found[0].capture.astype(int) - FINGER).mean() <= 0.7 * noise + 1.5


def test_a_finger_that_stays_shifts_or_blinks_is_taken_once():
    stay = [FINGER] * 200 + [BLACK] + [np.roll(FINGER, 12, 0)] * 20 + [DARK] * 8 + [FINGER] * 20
    assert cut([HOUSING] * 8 + stay + [HOUSING] * 8)[1] == [None]


def test_a_finger_may_be_there_from_the_start_and_to_the_end():
    assert cut([FINGER] * 8 + [HOUSING] * 8 + [picture(2)] * 8)[1] == [None, None]


def test_a_bad_finger_gets_a_hint_and_may_mend():
    assert cut(visit(DARK))[1:] == (["too_dark"], ["moving", "too_dark"])
    assert cut([BLACK] * 5 + [DARK] * 20 + [FINGER] * 15 + [BLACK] * 5)[1] == [None]
    assert cut(visit(1, tremble=3, shake=0.08, rest=0))[1:] == (["moving"], ["moving"])


def test_a_hand_that_never_quite_rests_gets_its_turn():
    assert cut(visit(1, tremble=4, shake=0.006, rest=0))[1] == [None]


def test_a_finger_that_trembles_and_leaves_early_is_taken_as_it_goes():
    shaking = [np.roll(FINGER, rows, 0) for rows in (0, 2, 0, -2) * 3]
    (placed,), faults, _ = cut([BLACK] * 3 + shaking + [BLACK] * 3)
    assert faults == [None] and placed.seconds >= 1
    assert any(np.array_equal(placed.capture, frame) for frame in shaking)


def test_a_finger_that_pauses_halfway_or_creeps_is_waited_for():
    def pushed(columns):
        return np.hstack([FINGER[:, columns:], BLACK[:, :columns]])

    half = [pushed(FINGER.shape[1] * 2 // 5)] * 12
    creeping = [pushed(columns) for columns in range(40, 0, -1)]
    for way in half, creeping:
        (placed,), _, hints = cut([BLACK] * 3 + way + [FINGER] * 6 + [BLACK] * 3)
        assert np.array_equal(placed.capture, FINGER) and ("halfway" in hints or way is creeping)
    # At a sensor that is longer than the fingers, only the first is late.
    first, second = cut(2 * ([BLACK] * 3 + half + [BLACK] * 3))[0]
    assert first.seconds >= 1 and second.seconds - 18 / 15 < 0.5 and not first.fault


def test_light_that_changes_is_no_finger():
    lamp = [
        (HOUSING * gain).astype(np.uint8) for gain in np.r_[[1] * 10, [0.4] * 30, np.linspace(0.4, 1.2, 40)]
    ]
    moved = [np.roll(HOUSING, 30, 0)] * 200
    assert cut(lamp + moved)[1] == []
    assert cut(lamp + moved + visit(1, moved[0]))[1] == [None]


@pytest.mark.parametrize("first_wrong", [0, 3])
def test_housing_that_the_judge_takes_for_a_finger_does_not_stop_the_door(first_wrong):
    asked = []

    def gullible(capture):
        asked.append(capture)
        if len(asked) <= first_wrong:
            judge(capture)

    found = cut(3 * visit(1, HOUSING), gullible)[0]
    assert sum(np.abs(placed.capture.astype(int) - FINGER).mean() < 3 for placed in found) == 3
    assert len(found) == 3 + (first_wrong == 0)


@pytest.mark.parametrize("first", [[], [FINGER] * 8])
def test_housing_of_poor_quality_is_no_finger_even_at_the_start(first):
    def grading(capture):
        return 0.1 if np.median(capture) < 30 else 0.6

    found, faults, _ = cut(first + 2 * visit(1, HOUSING), grading)
    assert faults == [None] * (2 + bool(first))
    assert all(np.abs(placed.capture.astype(int) - FINGER).mean() < 3 for placed in found)


@pytest.mark.parametrize("refusing", [True, False])
def test_a_sensor_that_looks_otherwise_after_a_finger_is_empty_all_the_same(refusing):
    def grading(capture):
        if np.median(capture[20:-20]) >= 30:
            return 0.6
        return judge(BLACK) if refusing else 0.1

    lit, finger = HOUSING.copy(), FINGER.copy()
    lit[-16:] = finger[-16:] = 255
    frames = [HOUSING] * 6 + [finger] * 8 + [lit] * 6 + [picture(2)] * 8 + [HOUSING] * 6
    assert cut(frames, grading)[1] == [None, None]


def test_the_next_finger_need_not_wait_for_an_empty_sensor():
    def way(finger):
        columns = [finger.shape[1] * share // 10 for share in (8, 5, 2, *[0] * 8, 2, 5, 8)]
        return [np.hstack([finger[:, count:], BLACK[:, :count]]) for count in columns]

    assert cut([BLACK] * 3 + way(FINGER) + way(picture(2)) + way(FINGER) + [BLACK] * 3)[1] == [None] * 3


def test_a_finger_against_one_side_is_not_asked_further_in():
    aside = FINGER.copy()
    aside[-len(aside) * 2 // 5 :] = 0
    assert cut([BLACK] * 3 + [aside] * 8 + [BLACK] * 3)[1:] == ([None], [])


def test_a_judge_that_comes_back_decides_on_the_finger_that_waited():
    failures = [InputError("down")]

    def flaky(capture):
        if failures:
            raise failures.pop()

    _, faults, hints = cut(visit(1, rest=2), flaky)
    assert faults == [None] and "bad_input" in hints


def test_another_finger_after_lost_frames_is_a_new_presentation():
    scenes = [BLACK] * 3 + [FINGER] * 16 + [picture(2)] * 8
    frames = [Frame(scene, place / 15, place in (11, 19)) for place, scene in enumerate(scenes)]
    assert len(list(placements(frames, judge, print))) == 2


def test_a_capture_from_before_lost_frames_opens_nothing():
    half = np.hstack([FINGER[:, 75:], BLACK[:, :75]])
    frames = [Frame(scene, place / 15) for place, scene in enumerate([BLACK] * 3 + [half] * 8)]
    later = [Frame(BLACK, 3600 + place / 15, place == 0) for place in range(5)]
    assert list(placements(frames + later, judge, print)) == []


WHITE = BLACK + np.uint8(255)
GLARES = [
    BLACK,
    WHITE,
    (FINGER * 2.5).clip(0, 255).astype(np.uint8),
    np.hstack([WHITE[:, :90], FINGER[:, 90:]]),
]


@pytest.mark.parametrize("glare", range(len(GLARES)))
@pytest.mark.parametrize(
    "empty", [[], [BLACK], [HOUSING], [WHITE]], ids=["unseen", "dark", "housing", "white"]
)
def test_a_finger_that_is_hidden_for_a_moment_is_taken_once(empty, glare):
    hidden = 3 * ([FINGER] * 12 + [GLARES[glare]] * 2) + [FINGER] * 12
    assert cut(empty * 6 + hidden + empty * 8 + [FINGER] * 8)[1] == [None] * (1 + len(empty))


@pytest.mark.parametrize("glare", range(len(GLARES)))
def test_long_glare_is_not_learned_as_the_empty_sensor(glare):
    hidden = 2 * ([FINGER] * 12 + [GLARES[glare]] * 30) + [FINGER] * 12
    assert cut([HOUSING] * 6 + hidden + visit(1, HOUSING))[1] == [None, None]


@pytest.mark.parametrize("fps", [15, 60])
@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("ambient", [0, 0.3])
def test_a_light_that_is_on_in_every_other_frame_gives_the_lit_ones(fps, first, ambient):
    frames = 2 * visit(1, HOUSING, fps=fps)
    frames[first::2] = [(frame * ambient).astype(np.uint8) for frame in frames[first::2]]
    found, faults, _ = cut(frames, fps=fps)
    assert faults == [None, None] and all(np.abs(f.capture.astype(int) - FINGER).mean() < 3 for f in found)


def test_a_presentation_passes_through_its_states():
    follower, states = Follower(judge, print), []
    half = np.hstack([FINGER[:, 75:], BLACK[:, :75]])
    for look in screened(frames_of([BLACK] * 3 + [half] * 8 + visit(1, slide=1)[18:]), lambda frozen: None):
        follower.take(look)
        states.append(follower.state.name)
    assert [*dict(groupby(states))] == ["EMPTY", "ARRIVING", "RESTING", "DECIDED", "LEAVING"]
    assert states[-1] == "EMPTY"


@settings(max_examples=40, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 7), st.integers(1, 20), st.booleans()), max_size=8))
@pytest.mark.slow
def test_any_scenes_keep_to_the_transitions_and_a_frozen_camera_gives_no_capture(runs):
    scenes = [FINGER, picture(2), HOUSING, DARK, *GLARES]
    shown = [(scenes[k], gap and not n) for k, count, gap in runs for n in range(count)]
    frames = [Frame(scene, place / 15, gap) for place, (scene, gap) in enumerate(shown)]
    assert len(list(placements(frames, judge, print))) <= len(runs)
    frozen = [
        replace(frame, live=True) for frame in frames if any(frame.pixels is s for s in (FINGER, BLACK))
    ]
    assert all(placed.capture is None for placed in placements(frozen, judge, print))


def filmed_live(scenes, quality=0.6):
    """The captures that would go to the gallery, and whether the camera is frozen in the end."""
    frames, told = [Frame(scene, place / 15, live=True) for place, scene in enumerate(scenes)], []
    found = list(placements(frames, lambda capture: judge(capture) or quality, print, told.append))
    return [placed for placed in found if placed.capture is not None], told[-1]


@pytest.mark.parametrize(
    ("buffers", "broken", "quality"),
    [(1, [BLACK], 0.6), (1, GLARES[-1:], 0.6), (4, GLARES[-1:], 0.6), (8, [], 0.6), (1, [BLACK] * 2, 0.15)],
)
def test_no_way_of_freezing_gives_a_capture(buffers, broken, quality):
    frozen, scenes = exposures(FINGER, buffers) * (16 // buffers), [BLACK] * 3
    for turn in range(5):
        scenes += frozen + [exposures(scene, 1, turn)[0] for scene in broken]
    assert filmed_live(scenes, quality) == ([], True)


@pytest.mark.parametrize("repeats", [1, 3])
def test_a_camera_that_thaws_or_is_slower_than_its_stream_gives_its_capture(repeats):
    moving = [scene for scene in exposures(FINGER, 24) for _ in range(repeats)]
    (placed,), frozen = filmed_live([FINGER] * 60 + moving)
    assert placed.seconds > 4 and not placed.fault and not frozen
