import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from torch.nn import functional

from openveinnet.networks.cpu.fourier import halve, strided
from openveinnet.networks.layers.composed import Direct


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.integers(1, 3),
    st.integers(1, 70),
    st.integers(1, 70),
    st.sampled_from([1, 3, 7, 9, 13, 17, 33]),
    st.sampled_from([(3, 5), (16, 32), (20, 17)]),
)
@example(3, 56, 28, 9, (32, 16))
def test_the_result_and_its_gradients_are_the_direct_convolutions(images, height, width, kernel, channels):
    torch.manual_seed(0)
    x = torch.randn(images, height, width, channels[0]).permute(0, 3, 1, 2).requires_grad_()
    weight = torch.randn(channels[1], channels[0], kernel, kernel, requires_grad=True)
    # In fp32, oneDNN's AVX2 code can hang in the backward pass of a strided 1×1 convolution.
    expected = functional.conv2d(x.double(), weight.double(), None, 2, kernel // 2).float()
    found = halve(x, weight)
    slopes = torch.randn_like(expected)
    results = [(out, *torch.autograd.grad(out, (x, weight), slopes)) for out in (found, expected)]
    for ours, theirs in zip(*results, strict=True):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-4 * float(theirs.detach().abs().max()))


@pytest.mark.parametrize(
    ("capability", "channels", "autocast", "direct"),
    [
        ("AVX2", 16, None, False),
        ("AVX2", 16, torch.bfloat16, True),
        ("AVX2", 16, torch.float16, True),
        ("AVX2", 128, None, True),
        ("AVX512", 16, None, True),
    ],
)
def test_spectra_serve_only_where_they_pay(monkeypatch, capability, channels, autocast, direct):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: capability)
    with torch.autocast("cpu", autocast, enabled=autocast is not None):
        assert isinstance(strided(torch.randn(8, channels, 9, 9)), Direct) == direct
