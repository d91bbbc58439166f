"""Runs compiled kernels on PyTorch's tensors and threads."""

import ctypes
from collections.abc import Callable
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

Flat = NDArray[Any]
"""A tensor's memory as a kernel sees it: float32, or bfloat16 as uint16."""

_Task = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
# Numba's own thread pool would spin on the cores that PyTorch's needs next, and the other way round.
_openmp_parallel = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)


def applies(x: Tensor) -> bool:
    """Whether the kernels can stand in for PyTorch's operations on `x`."""
    return x.is_cpu and x.dtype in (torch.float32, torch.bfloat16) and x.numel() > 0


def part_count() -> int:
    """Into how many parts `launch` splits its work."""
    return torch.get_num_threads()


def pixels(x: Tensor) -> Tensor:
    """(B, C, H, W) as a contiguous (B, H, W, C): only a view, if it is channels-last."""
    return x.permute(0, 2, 3, 1).contiguous()


def planes(x: Tensor) -> Tensor:
    """The inverse of `pixels`."""
    return x.permute(0, 3, 1, 2)


def compute_dtype(x: Tensor) -> torch.dtype:
    """The type that a convolution of `x` would give."""
    reduced = torch.is_autocast_enabled("cpu") and torch.get_autocast_dtype("cpu") == torch.bfloat16
    return torch.bfloat16 if reduced else x.dtype


def _flat(x: Tensor) -> Flat:
    x = x.detach().view(-1)
    return (x.view(torch.uint16) if x.dtype == torch.bfloat16 else x).numpy()


def launch(function: Callable[..., None], *arguments: object) -> None:
    """Calls `function(part, parts, *arguments)` for every part, side by side. Tensors arrive flat."""
    values = [_flat(value) if isinstance(value, Tensor) else value for value in arguments]
    parts = part_count()
    waiting = iter(range(parts))
    failures: list[BaseException] = []

    def work(_: object = None) -> None:
        try:
            for part in waiting:
                function(part, parts, *values)
        except BaseException as failure:  # it cannot cross the C call, Ctrl-C included
            failures.append(failure)

    if _openmp_parallel is not None and parts > 1:
        _openmp_parallel(_Task(work), None, parts, 0)
    work()
    if failures:
        raise failures[0]
