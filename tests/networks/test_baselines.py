from dataclasses import replace

import onnxruntime
import pytest
import torch

from openveinnet.networks.building import build_network
from openveinnet.networks.config import BASELINES
from openveinnet.networks.export import export_onnx
from openveinnet.support.errors import InputError

PARAMETERS = {"arcvein": 7_831_314, "lgfin": 5_960_817, "fv-vit": 174_450, "veinattnet": 48_288}
SIZES = {"arcvein": (16, 24), "lgfin": (32, 47), "fv-vit": (32, 70), "veinattnet": (85, 96)}


@pytest.mark.parametrize("name", BASELINES)
def test_parameter_counts_are_those_of_the_paper(name):
    with torch.device("meta"):
        network = build_network(BASELINES[name])
    assert sum(parameter.numel() for parameter in network.parameters()) == PARAMETERS[name]


@pytest.mark.parametrize("name", BASELINES)
def test_every_parameter_takes_part_and_no_embedding_depends_on_its_batch(name):
    height, width = SIZES[name]
    network = build_network(replace(BASELINES[name], height=height, width=width))
    images = torch.rand(3, 1, height, width)
    embeddings, maps = network(images)
    assert embeddings.shape == (3, network.embedding_size) and maps is None
    (embeddings * torch.randn_like(embeddings)).sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())
    with torch.no_grad():
        together, alone = network.eval()(images).embedding, network(images[1:2]).embedding
    torch.testing.assert_close(together[1:2], alone, atol=1e-5, rtol=1e-4)
    assert not torch.equal(together[0], together[1])

    session = onnxruntime.InferenceSession(export_onnx(network))
    for rows in (slice(3), slice(1, 2)):
        (exported,) = session.run(None, {"image": images[rows].numpy()})
        torch.testing.assert_close(torch.from_numpy(exported), together[rows], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", ["veinattnet", "fv-vit"])
def test_a_small_picture_can_be_enlarged_after_its_scaling_also_in_the_export(name):
    config = replace(BASELINES[name], height=16, width=24, scaling="contrast", enlarged_side=96)
    network, images = build_network(config).eval(), torch.rand(2, 1, 16, 24)
    (exported,) = onnxruntime.InferenceSession(export_onnx(network)).run(None, {"image": images.numpy()})
    torch.testing.assert_close(torch.from_numpy(exported), network(images).embedding, atol=1e-4, rtol=1e-4)


def test_an_input_that_is_too_small_is_refused():
    with pytest.raises(InputError, match="veinattnet needs a height and width from 85"):
        replace(BASELINES["veinattnet"], height=84)
