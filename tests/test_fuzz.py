"""Whatever a config, a study's file or a model's description holds, it is used or refused as `InputError`."""

import dataclasses
import json
import tomllib
from functools import reduce

import onnx
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from openveinnet import InputError
from openveinnet.matchers import model_matcher
from openveinnet.matchers.model import METADATA_KEY, Model, ModelInfo
from openveinnet.studies.plan.schedule import Options, schedule
from openveinnet.support.config import merge, parse_setting, read_toml
from openveinnet.training.recipe import PRESETS, make_recipe, stored_recipe
from tests.gallery.fixtures import MODEL
from tests.pictures import write_fingers

WORDS = ["", " ", "a", "b", "mcp", "compact", "intra", "crop", "aligned", "x.npz", "x.py:y", "~", "\0", "~\0"]
ATOMS = st.sampled_from([*WORDS, True, False, -1, 0, 1, 2, 8, 0.5, 1e-300, 1e308, 2**63, 10**400])
KEYS = st.sampled_from(["", "a", "b", "batch", "loss.name", "source", "network", "aligned"])
TOML_ONLY = st.sampled_from(["nan", "-inf", "2026-01-01", "12:00:00", "[", "'''", "0x10", "1,5"])


def nested(atoms):
    return st.recursive(
        atoms, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=4
    )


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}" = {toml(inner)}' for key, inner in value.items()) + "}"
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)


def paths(table):
    """The dotted key of every value and every table."""
    for key, value in table.items():
        yield key
        yield from (f"{key}.{inner}" for inner in (paths(value) if isinstance(value, dict) else ()))


VALUES = (ATOMS | nested(ATOMS)).map(toml) | TOML_ONLY
RECIPE_KEYS = st.sampled_from(list(paths(dataclasses.asdict(PRESETS["compact"]))))
STUDY_KEYS = st.sampled_from(
    "title protocol datasets datasets.a test seeds methods reference settings settings.batch vary vary.batch "  # noqa: SIM905
    "vary.network.units method method.a method.a.source method.compact.settings method.compact.vary".split()
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    for first, name in enumerate("ab"):
        write_fingers(folder / name, first=2 * first)
    return folder


SOUND_CHANGES = {"batch": "8", "loss.name": '"arcface"'}


@settings(max_examples=250)
@example("compact", SOUND_CHANGES)
@given(st.sampled_from(["compact", "lgfin"]), st.dictionaries(RECIPE_KEYS, VALUES, min_size=1, max_size=2))
def test_a_recipe_that_is_accepted_reads_back(preset, changes):
    try:
        recipe = make_recipe(preset, merge(*(parse_setting(f"{k}={v}") for k, v in changes.items())))
    except InputError as error:
        assert "\n" not in str(error) and changes != SOUND_CHANGES
    else:
        assert stored_recipe(json.loads(json.dumps(dataclasses.asdict(recipe), allow_nan=False))) == recipe


@example(0, 0, b"")
@example(8, 2, b"7")
@example(8, 2, b"\xff")
@given(st.integers(0, 50), st.integers(0, 3), st.binary(max_size=3))
def test_a_damaged_config_is_read_or_refused(folder, place, length, patch):
    clean = b'batch = 32\n[loss]\nname = "cah"\n[network]\nunits = [2, 2]\n'
    damaged = clean[:place] + patch + clean[place + length :]
    (folder / "recipe.toml").write_bytes(damaged)
    try:
        table = tomllib.loads(damaged.decode("utf-8-sig"))
    except ValueError:
        with pytest.raises(InputError):
            read_toml(folder / "recipe.toml")
        return
    assert read_toml(folder / "recipe.toml") == table
    try:
        recipe = make_recipe("compact", table)
    except InputError:
        assert table not in [tomllib.loads(clean.decode()) | {"batch": batch} for batch in range(2, 100)]
    else:
        assert recipe.batch == table.get("batch", 64)


SOUND_STUDIES = [{"seeds": "2"}, {"vary.batch": "[2, 8]", "test": '"a"'}]


@settings(max_examples=250)
@example(SOUND_STUDIES[0])
@example(SOUND_STUDIES[1])
@example({"datasets.a": toml("~\0")})
@given(st.dictionaries(STUDY_KEYS, VALUES, min_size=1, max_size=2))
@pytest.mark.slow
def test_a_study_that_is_accepted_has_distinct_runs(folder, changes):
    lines = {"methods": '["compact"]'} | changes
    (folder / "study.toml").write_text("\n".join(f"{key} = {value}" for key, value in lines.items()), "utf-8")
    options = Options([(name, str(folder / name)) for name in "ab"])
    try:
        runs = schedule(str(folder / "study.toml"), folder / "out", options).runs
    except InputError:
        assert changes not in SOUND_STUDIES
    else:
        assert len({run.folder for run in runs}) == len(runs) > 0
        assert {run.folder.parent for run in runs} == {folder / "out" / "runs"}


DESCRIPTION = json.loads(Model.open(MODEL).info.to_json())
JSON = nested(ATOMS | st.sampled_from([None, float("nan"), float("inf")]))


@settings(max_examples=250)
@example("images_seen", 8)
@example("recipe", {})
@given(st.sampled_from(list(paths(DESCRIPTION | {"recipe": {}}))), JSON | st.just(...))
def test_a_model_that_is_accepted_keeps_its_description_and_gives_a_threshold_or_none(key, value):
    *tables, name = key.split(".")
    description = json.loads(json.dumps(DESCRIPTION))
    table = reduce(dict.get, tables, description)
    if value is ...:
        del table[name]
    else:
        table[name] = value
    graph = onnx.load(MODEL)
    onnx.helper.set_model_props(graph, {METADATA_KEY: json.dumps(description)})
    try:
        matcher = model_matcher(Model(graph.SerializeToString(), "fuzzed"), "fuzzed")
        threshold = matcher.threshold()
    except InputError:
        assert (key, value) not in [("images_seen", 8), ("recipe", {})]
    else:
        text = matcher.model.info.to_json()
        assert ModelInfo.from_json(text, "fuzzed").to_json() == text
        assert threshold is None or abs(threshold) < float("inf")


@pytest.mark.parametrize(
    "text", ["", "{", "[]", "1", "null", '"version"', "[" * 100_000, "9" * 5000], ids=range(8)
)
def test_other_text_is_no_description(text):
    with pytest.raises(InputError, match="fuzzed is not a model"):
        ModelInfo.from_json(text, "fuzzed")
