"""The fastest training set-up that a machine supports."""

import ctypes
import mmap
import platform
from dataclasses import dataclass

import torch
from torch import nn

# Parameters of glibc's mallopt.
_TRIM_THRESHOLD, _MMAP_MAX = -1, -4
_HUGE_HEAP = 2**30


@dataclass(frozen=True)
class Acceleration:
    """How to run a network that `accelerate` has prepared."""

    device: torch.device
    dtype: torch.dtype

    def autocast(self) -> torch.autocast:
        """The context for forward passes. bf16 has the range of fp32, so no gradient scaler is needed."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16)


def accelerate(network: nn.Module, device: torch.device | str) -> Acceleration:
    """Moves `network` to `device` in its fastest layout. Call it before the optimiser is made.

    It picks bf16 where the hardware has it. On a CPU it also tells the C allocator to keep freed
    memory, for the rest of the process.
    """
    device = torch.device(device)
    network.to(device=device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    if device.type == "cpu":
        _keep_freed_memory()
    return Acceleration(device, torch.bfloat16 if _has_bf16(device) else torch.float32)


def _has_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


def _keep_freed_memory() -> None:
    """glibc hands large blocks back to the system, and each step then faults their pages in again.

    The heap also grows by a stretch that is marked for huge pages, and takes memory only once it is used.
    """
    if platform.libc_ver()[0] != "glibc":
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_MMAP_MAX, 0)
    libc.mallopt(_TRIM_THRESHOLD, -1)
    libc.valloc.restype = ctypes.c_void_p
    block = ctypes.c_void_p(libc.valloc(ctypes.c_size_t(_HUGE_HEAP)))
    if block:
        libc.madvise(block, ctypes.c_size_t(_HUGE_HEAP), mmap.MADV_HUGEPAGE)
        libc.free(block)
