import pytest
import torch
from torch.nn import functional

from openveinnet.networks.cpu.group_norm import group_norm_relu
from openveinnet.networks.cpu.launch import pixels, planes


def plain(x, groups, weight, bias):
    return pixels(functional.group_norm(planes(x), groups, weight, bias).relu())


def results(function, x, groups, weight, bias, slope):
    inputs = [value.clone().requires_grad_() for value in (x, weight, bias)]
    out = function(inputs[0], groups, *inputs[1:])
    return [out, *torch.autograd.grad(out, inputs, slope)]


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 1e-2)])
@pytest.mark.parametrize("shape", [(1, 1, 1, 8), (3, 9, 11, 24), (2, 16, 16, 32), (5, 3, 30, 72)])
@pytest.mark.parametrize("mean", [0, 30])
def test_values_and_gradients_are_pytorchs(shape, dtype, tolerance, mean):
    torch.manual_seed(0)
    x, slope = (torch.randn(shape) + mean).to(dtype), torch.randn(shape).to(dtype)
    groups, (weight, bias) = shape[3] // 4, torch.randn(2, shape[3]).to(dtype)

    fused = results(group_norm_relu, x, groups, weight, bias, slope)
    exact = results(plain, x.double(), groups, weight.double(), bias.double(), slope.double())

    assert fused[0].dtype == dtype
    for ours, theirs in zip(fused, exact, strict=True):
        assert (ours - theirs).norm() <= tolerance * theirs.norm()
