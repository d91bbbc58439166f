import json

import pytest

from openveinnet.cli import main
from openveinnet.matchers import Model


@pytest.mark.slow
def test_a_run_is_extended_with_the_recipe_of_its_model(run, fingers, tmp_path, capsys):
    config, out = tmp_path / "recipe.toml", tmp_path / "out"
    config.write_text("batch = 16\nseed = 1\nimages = 24\n[data]\ninput = 'stored'\nvalidation = 'halves'\n")
    options = ["--init", run, "--config", config, "--set", "batch=4", "--seed", "2", "--out", out, "--json"]
    assert main(["train", str(fingers), *map(str, options)]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["model"], result["steps"], result["finished"]) == (str(out), 6, True)
    assert 0 <= result["validation"] <= 1
    info = Model.open(out).info
    assert (info.size, info.input, info.images_seen, info.recipe["seed"]) == ((16, 32), "stored", 184, 2)
    assert main(["evaluate", str(fingers), "--matcher", str(out), "--out", str(tmp_path / "report")]) == 2
    assert "trained on" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--preset papre", "unknown preset"),
        ("--set optimizer.rat=1", "did you mean optimizer.rate"),
        ("--set batch=1", "batch must be"),
        ("--set network.units=[1]", "equally long"),
        ("--minutes -1", "minutes must be"),
        ("--minutes nan", "minutes cannot be"),
        ("--seed -1", "seed must be"),
        ("--device cuda:99", "no device"),
        ("--init nowhere", "no such file"),
        ("--config nowhere.toml", "cannot read"),
        ("nowhere", "nowhere"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(options, message, fingers, tmp_path, capsys):
    assert main(["train", str(fingers), "--out", str(tmp_path / "out"), *options.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "out").exists()
