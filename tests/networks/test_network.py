import copy
import json
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
import torch
from torch.nn.functional import cosine_similarity

from openveinnet.cli.bench import bench
from openveinnet.evaluation.cost import matcher_cost
from openveinnet.matchers import load_matcher
from openveinnet.matchers.model import ModelInfo
from openveinnet.networks.acceleration import accelerate
from openveinnet.networks.config import NETWORKS, NetworkConfig
from openveinnet.networks.cpu import launch
from openveinnet.networks.export import export_onnx
from openveinnet.networks.layers.graph import Grapher
from openveinnet.networks.layers.snake import SnakeBlock
from openveinnet.networks.models.openveinnet import OpenVeinNet
from openveinnet.support.errors import InputError
from openveinnet.training.storage import write_model
from tests.networks import oracle
from tests.networks.conftest import fused

SMALL = NetworkConfig(height=56, width=70, units=(1, 1), neighbours=(6, 4))
OPTIONS = [
    {},
    {"snake": False},
    {"graph": False},
    {"graph_form": "max_last"},
    {"dilation": 2, "height": 40, "width": 56, "neighbours": (4, 3)},
    {"stage_padding": 0, "feed_forward_skip": False, "scaling": "minmax"},
    {"stem_kernels": (3, 5, 9), "extend_scope": 2.0},
]


def images(config, count=3):
    return torch.rand(count, 1, config.height, config.width)


def settled(config):
    """A network in inference mode whose batch norms have seen data."""
    network = OpenVeinNet(config)
    with torch.no_grad():
        for _ in range(8):
            network(images(config, 4))
    return network.eval().requires_grad_(False)


def test_paper_has_the_published_size():
    assert sum(parameter.numel() for parameter in OpenVeinNet(NETWORKS["paper"]).parameters()) == 2_049_632


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.slow
def test_presets_agree_with_the_oracle_and_train_every_tensor(name):
    """Part by part: through ten untrained units, one neighbour swapped by rounding changes everything."""
    network, cosines = fused(OpenVeinNet(NETWORKS[name])), []

    @torch.no_grad()
    def compare(layer, given, out):
        x = given[0].expand(-1, network.config.input_channels, -1, -1) if given[0].shape[1] == 1 else given[0]
        plain = (
            oracle.grapher(layer, x)
            if isinstance(layer, Grapher)
            else oracle.snake_block(layer, x, layer.fuse.gelu)
        )
        cosines.append(cosine_similarity(out.flatten(), plain.flatten(), dim=0))

    for layer in network.modules():
        if isinstance(layer, Grapher | SnakeBlock):
            layer.register_forward_hook(compare)
    features = network(images(network.config, 2))
    assert min(cosines) > 0.9999
    sum((part * torch.randn_like(part)).sum() for part in features if part is not None).backward()
    for key, parameter in network.named_parameters():
        assert parameter.grad.isfinite().all(), key
        assert parameter.grad.any() or key.endswith("bias"), key  # a norm cancels the bias before it


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_options_agree_with_the_oracle(options):
    config = replace(SMALL, **options)
    network, x = fused(OpenVeinNet(config)), images(config)
    assert cosine_similarity(network(x).embedding, oracle.forward(network, x).embedding).min() > 0.9999


@pytest.mark.slow
def test_mixed_precision_stays_close():
    """Every node is a neighbour of every other here, so that rounding cannot change the graph."""
    config = replace(SMALL, height=32, width=48, neighbours=(24, 6))
    network, x = OpenVeinNet(config), images(config, 4)
    plain, weights = copy.deepcopy(network), torch.randn(4, 256)
    with accelerate(network, "cpu").autocast():
        found = network(x).embedding
    expected = oracle.forward(plain, x).embedding
    assert cosine_similarity(found, expected).min() > 0.995
    ((found + expected) * weights).sum().backward()
    grads = [torch.cat([p.grad.flatten() for p in each.parameters()]) for each in (network, plain)]
    assert cosine_similarity(*grads, dim=0) > 0.9


def test_a_processor_without_bf16_trains_in_fp32(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    network, x = OpenVeinNet(SMALL), images(SMALL)
    expected = oracle.forward(network, x).embedding
    acceleration = accelerate(network, "cpu")
    with acceleration.autocast():
        assert cosine_similarity(network(x).embedding, expected).min() > 0.9999
    assert acceleration.dtype == torch.float32


def test_batch_threads_and_reloading_change_nothing(monkeypatch):
    network, x = settled(SMALL), images(SMALL)
    expected = network(x).embedding
    reloaded = fused(OpenVeinNet(SMALL)).eval()
    reloaded.load_state_dict(network.state_dict())
    monkeypatch.setattr(launch, "_openmp_parallel", None)
    torch.testing.assert_close(reloaded(x[1:2]).embedding, expected[1:2], atol=1e-3, rtol=1e-3)


def test_nan_spreads_but_reads_nothing_out_of_bounds(either_form):
    embedding = either_form(OpenVeinNet(SMALL))(images(SMALL) * torch.nan).embedding
    embedding.sum().backward()
    assert embedding.isnan().all()


def test_another_size_is_refused():
    with pytest.raises(InputError, match="shape"):
        OpenVeinNet(SMALL)(torch.zeros(1, 1, 64, 64))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"height": 32, "width": 32}, "16 nodes, fewer than 18"),
        ({"dilation": 30}, "fewer than"),
        ({"stem_kernels": (9, 6, 3)}, "odd"),
        ({"units": (4,)}, "equally long"),
        ({"scaling": "units"}, "choose from"),
        ({"embedding_size": 100}, "embedding_size"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(InputError, match=message):
        NetworkConfig(**options)


@pytest.mark.parametrize("config", [NETWORKS["compact"], SMALL], ids=["compact", "paper"])
@pytest.mark.slow
def test_export_agrees_at_any_batch_size_and_knows_its_cost(config, tmp_path):
    network, x = settled(config), images(config)
    model = export_onnx(network)
    session = onnxruntime.InferenceSession(model)
    together, alone = (session.run(None, {"image": batch.numpy()}) for batch in (x, x[2:]))
    expected = [part for part in oracle.forward(network, x) if part is not None]
    for batched, single, plain in zip(together, alone, expected, strict=True):
        np.testing.assert_allclose(single, batched[2:], atol=1e-4)
        assert cosine_similarity(torch.from_numpy(batched).flatten(1), plain.flatten(1)).min() > 0.9999

    write_model(tmp_path / "model.onnx", model, ModelInfo({}, (config.height, config.width)))
    cost = matcher_cost(load_matcher(tmp_path), 0)
    assert cost.parameters == sum(parameter.numel() for parameter in network.parameters())
    assert cost.flops > 0 and cost.latency_ms > 0


@pytest.mark.parametrize("options", OPTIONS[1:], ids=str)
@pytest.mark.slow
def test_export_keeps_every_option(options):
    config = replace(SMALL, **options)
    network, x = settled(config), images(config)
    (found,) = onnxruntime.InferenceSession(export_onnx(network)).run(None, {"image": x.numpy()})
    assert cosine_similarity(torch.from_numpy(found), oracle.forward(network, x).embedding).min() > 0.9999


def test_export_of_a_training_network_leaves_it_alone_and_survives_nan():
    network = OpenVeinNet(NETWORKS["compact"])
    accelerate(network, "cpu")
    before = copy.deepcopy(network.state_dict())
    model = export_onnx(network)
    assert len(model) <= 8e6
    assert network.training and all(parameter.requires_grad for parameter in network.parameters())
    torch.testing.assert_close(network.state_dict(), before, atol=0, rtol=0)
    image = (images(network.config, 1) * torch.nan).numpy()
    assert np.isnan(onnxruntime.InferenceSession(model).run(None, {"image": image})[0]).all()


def test_bench(capsys):
    bench(preset="compact", seconds=0, as_json=True)
    figures = json.loads(capsys.readouterr().out)
    assert min(figures[key] for key in ("parameters", "flops", "latency_ms")) > 0
    with pytest.raises(InputError, match="paper, compact"):
        bench(preset="tiny")
    with pytest.raises(InputError, match="not both"):
        bench(preset="paper", matcher="default")
