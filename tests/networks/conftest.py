from contextlib import nullcontext

import pytest
import torch

from openveinnet.networks.cpu.launch import without_kernels


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(params=["kernels", "pytorch"])
def either_form(request):
    """Runs a test on the fused CPU kernels, and on the form that GPUs use."""
    with nullcontext() if request.param == "kernels" else without_kernels():
        yield
