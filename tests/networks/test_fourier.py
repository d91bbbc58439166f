import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from torch.nn import functional

from openveinnet.networks.cpu.fourier import AT_ONCE, halve, strided
from openveinnet.networks.layers.composed import Direct


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(1, 3), st.integers(1, 70), st.integers(1, 70), st.sampled_from([1, 3, 7, 9, 13, 17, 33]))
@example(AT_ONCE + 1, 56, 28, 9)
def test_the_result_and_its_gradients_are_those_of_the_direct_convolution(images, height, width, kernel):
    torch.manual_seed(0)
    x = torch.randn(images, 3, height, width).contiguous(memory_format=torch.channels_last).requires_grad_()
    weight = torch.randn(5, 3, kernel, kernel, requires_grad=True)
    found, expected = halve(x, weight), functional.conv2d(x, weight, None, 2, kernel // 2)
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
