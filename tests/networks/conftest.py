import pytest
import torch

from openveinnet.networks.cpu.layers import use_kernels


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def fused(layer):
    use_kernels(layer)
    return layer


@pytest.fixture(params=["kernels", "pytorch"])
def either_form(request):
    """Gives a layer the fused CPU kernels, or leaves it in the form that GPUs use."""
    return fused if request.param == "kernels" else lambda layer: layer
