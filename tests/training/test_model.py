import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch

from openveinnet.matchers import Model, load_matcher, model
from openveinnet.networks.models.openveinnet import OpenVeinNet
from openveinnet.support.errors import InputError
from openveinnet.training import Weights
from openveinnet.training.storage import section, write_model
from tests.training.tiny import tiny_recipe

COMPARE = """
import sys
from openveinnet.capture import Geometry, read_capture
from openveinnet.matchers import load_matcher

matcher = load_matcher(sys.argv[1])
template = matcher.extract(read_capture(sys.argv[2]), Geometry("crop", "lying"))[None]
assert matcher.compare(template, template)[0, 0] > 0.9999
assert not {"torch", "onnx", "pydantic"} & set(sys.modules)
"""


def altered(run, folder, **changes):
    write_model(
        folder / "model.onnx", (run / "model.onnx").read_bytes(), replace(Model.open(run).info, **changes)
    )
    return folder


def test_the_model_file_alone_compares_without_pytorch(run, fingers, tmp_path):
    path = tmp_path / "renamed.onnx"
    path.write_bytes((run / "model.onnx").read_bytes())
    subprocess.run([sys.executable, "-c", COMPARE, path, fingers / "finger0" / "0.png"], check=True)


def test_the_model_gives_the_embeddings_of_its_weights_from_any_thread(run):
    network = OpenVeinNet(tiny_recipe().network).eval()
    network.load_state_dict(section("network", Weights.load(run).tensors))
    pixels = np.random.default_rng(0).random((8, 16, 32), np.float32)
    with ThreadPoolExecutor(4) as pool:
        embeddings, maps = zip(*pool.map(Model.open(run).run, pixels), strict=True)
    with torch.no_grad():
        expected = network(torch.from_numpy(pixels)[:, None]).embedding
    assert torch.cosine_similarity(torch.from_numpy(np.stack(embeddings)), expected).min() > 0.999
    assert maps == (None,) * 8


def test_thresholds_come_from_the_table_and_stop_at_its_ends(run, tmp_path):
    assert load_matcher(run).threshold() is None
    matcher = load_matcher(altered(run, tmp_path, thresholds={"cosine": ((1e-5, 0.7), (1e-3, 0.5))}))
    assert (matcher.threshold(), matcher.threshold(1e-3)) == pytest.approx((0.6, 0.5))
    for fmr in (1e-6, 0.01, 0, float("nan")):
        with pytest.raises(InputError, match="has thresholds for"):
            matcher.threshold(fmr)


@pytest.mark.parametrize("changes", [{"crop_version": 99}, {"scoring_version": 99}])
def test_a_model_that_needs_other_code_is_refused(run, tmp_path, changes):
    with pytest.raises(InputError, match="version 99"):
        load_matcher(altered(run, tmp_path, **changes))


def test_a_newer_format_is_refused(run, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        info = Model.open(run).info
        patch.setattr(model, "MODEL_VERSION", 99)
        write_model(tmp_path / "model.onnx", (run / "model.onnx").read_bytes(), info)
    with pytest.raises(InputError, match="format 99"):
        load_matcher(tmp_path)


def test_what_is_not_a_model_is_refused(run, tmp_path):
    with pytest.raises(InputError, match="cannot read the model"):
        load_matcher(tmp_path)
    (tmp_path / "model.onnx").write_bytes((run / "model.onnx").read_bytes()[:500])
    with pytest.raises(InputError, match="damaged"):
        load_matcher(tmp_path)
    foreign = onnx.load(run / "model.onnx")
    del foreign.metadata_props[:]
    onnx.save(foreign, tmp_path / "model.onnx")
    with pytest.raises(InputError, match="not a model made by"):
        load_matcher(tmp_path)
