"""The fastest training set-up that a machine supports."""

from dataclasses import dataclass

import torch
from torch import nn

from openveinnet.networks.cpu.layers import use_kernels
from openveinnet.networks.models.imported import ImportedNetwork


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

    It picks bf16 where the hardware has it, and on a CPU the fused kernels.
    """
    device = torch.device(device)
    network.to(device)
    if not isinstance(network, ImportedNetwork):  # in another layout, a user's `view` would fail
        network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    use_kernels(network, device.type == "cpu")
    return Acceleration(device, torch.bfloat16 if _has_bf16(device) else torch.float32)


def _has_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())
