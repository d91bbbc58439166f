import pytest
import torch

from openveinnet.networks.cpu.layers import use_kernels


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def fused(layer):
    use_kernels(layer)
    return layer


@pytest.fixture(params=["kernels", "kernels for large images", "pytorch"])
def either_form(request, monkeypatch):
    """Gives a layer the fused CPU kernels, or leaves it in the form that GPUs use."""
    if "large" in request.param:
        monkeypatch.setattr("openveinnet.networks.cpu.layers.LEAST_KERNELS", 0)
    return fused if "kernels" in request.param else lambda layer: layer
