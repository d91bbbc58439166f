"""Every call, argument, command and flag of the release is still there. More may be."""

import pytest

import openveinnet
from openveinnet import CaptureRefusedError, InputError
from openveinnet.gallery import ConflictError, GalleryError, NotEnrolledError
from openveinnet.training import make_recipe
from tests.release import surface
from tests.release.stored import assert_kept, pinned

NAMES = {"CaptureRefusedError", "InputError", "compare", "evaluate", "load_dataset", "load_matcher"}
NAMES |= {"Comparison", "Dataset", "Evaluation", "Matcher", "Rates"}
NAMES |= {"Enrolment", "Gallery", "Identification", "Verification"}


def test_the_package_exports_its_names():
    assert set(openveinnet.__all__) >= NAMES
    assert all(isinstance(getattr(openveinnet, name), type) for name in NAMES if name[0].isupper())


def test_errors_are_caught_as_before():
    assert all(issubclass(kind, InputError) for kind in (NotEnrolledError, ConflictError, GalleryError))
    assert not issubclass(CaptureRefusedError, InputError)


def test_calls_take_their_arguments():
    for call, released in pinned("calls").items():
        now = surface.parameters(call)
        assert_kept(released, now, call)
        assert all("default" in now[name] for name in now.keys() - released.keys()), call


def test_commands_take_their_flags():
    commands = surface.commands()
    for command, released in pinned("commands").items():
        for name, takes in commands[command].items():
            old = released.get(name, {})
            assert old.pop("required", False) or "required" not in takes, f"{command} now needs {name}"
            assert name not in released or ("flag" in old) == ("flag" in takes), f"{command} {name}"
        assert_kept(released, commands[command], command)


@pytest.mark.parametrize("preset", surface.PRESETS)
def test_presets_keep_their_settings_and_each_can_be_set(preset):
    """A stopped run resumes, and a finished study is found, only if its command still means its recipe."""
    released = pinned("presets")[preset]
    assert_kept(released, make_recipe(preset, {}), preset)
    assert_kept(released, make_recipe(preset, released), preset)


@pytest.mark.parametrize(
    "now",
    [
        {"list": [1, 2], "match": True},
        {"list": [1], "match": True, "score": 0.5},
        {"list": [1, 2], "match": 1, "score": 0.5},
        {"list": [1, 2], "match": True, "score": 0.502},
        {"list": [1, 2], "match": True, "score": None},
    ],
)
def test_a_loss_or_a_change_would_be_noticed(now):
    released = {"list": [1, 2], "match": True, "score": 0.5}
    assert_kept(released, released | {"more": 1})
    with pytest.raises(AssertionError):
        assert_kept(released, now)
