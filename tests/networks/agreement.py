"""Checks a layer against its plain transcription."""

import copy

import torch


def assert_agrees(layer, plain, x, tolerance=2e-4, input_gradient=True):
    """Outputs, gradients and running statistics of `layer(x)` equal those of `plain(layer, x)`."""
    with torch.no_grad():
        for parameter in layer.parameters():
            parameter.add_(0.1 * torch.randn_like(parameter))
    results = []
    for run in (lambda module, x: module(x), plain):
        module, given = copy.deepcopy(layer), x.clone().requires_grad_(input_gradient)
        out = run(module, given)
        out.backward(torch.randn(out.shape, generator=torch.Generator().manual_seed(1)))
        weights = torch.cat([parameter.grad.flatten() for parameter in module.parameters()])
        results.append([out.detach(), given.grad if input_gradient else x, weights, *module.buffers()])
    for ours, theirs in zip(*results, strict=True):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=tolerance * max(1, float(theirs.abs().max())))
