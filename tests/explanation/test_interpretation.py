from dataclasses import asdict, replace

import numpy as np
import pytest
import torch
from scipy import ndimage

from openveinnet import InputError
from openveinnet.networks.interpretation import grad_cam, grad_cams, restore, snake_paths
from openveinnet.networks.layers.snake import sample
from openveinnet.networks.models.openveinnet import OpenVeinNet
from tests.training.tiny import tiny_recipe

CONFIG = replace(tiny_recipe().network, map_channels=0)
PAIR = np.random.default_rng(0).random((2, 16, 32), np.float32)


@pytest.fixture
def network():
    torch.manual_seed(0)
    return restore(asdict(CONFIG), OpenVeinNet(CONFIG).state_dict())


def test_grad_cam_follows_the_published_formula():
    torch.manual_seed(0)
    activations, gradients = torch.rand(2, 3, 4, 5), torch.randn(2, 3, 4, 5) / 20
    alpha = gradients**2 / (2 * gradients**2 + activations.sum((2, 3), keepdim=True) * gradients**3)
    expected = torch.einsum("bc,bchw->bhw", (alpha * gradients.relu()).sum((2, 3)), activations).relu()
    torch.testing.assert_close(grad_cam(activations, gradients), expected)


def test_each_capture_gets_its_own_map(network):
    cams, swapped = grad_cams(network, PAIR), grad_cams(network, PAIR[::-1].copy())
    for layer in "stem", "backbone":
        assert cams[layer].shape == (2, 8, 16) and not np.allclose(*cams[layer])
        np.testing.assert_allclose(cams[layer], swapped[layer][::-1], atol=1e-5)


def test_the_paths_are_where_the_snakes_really_sample(network):
    paths, x = snake_paths(network, PAIR), network.scaling(torch.from_numpy(PAIR)[:, None])
    for index, snake in enumerate((network.stem[0].along_x, network.stem[0].along_y)):
        places = np.moveaxis(paths[1, index], -1, 0)[::-1]
        read = sample(x, snake.moves(x), snake.along_x, snake.stride)[1]
        np.testing.assert_allclose(ndimage.map_coordinates(x[1, 0].numpy(), places, order=1), read, atol=1e-4)


def test_other_networks(network):
    plain = replace(CONFIG, snake=False)
    assert snake_paths(OpenVeinNet(plain).eval(), PAIR) is None
    for settings in asdict(plain), {"architecture": "arcvein"}:
        with pytest.raises(InputError, match="no OpenVeinNet"):
            restore(settings, network.state_dict())
