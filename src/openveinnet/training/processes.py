"""Data-parallel training: the processes that `torchrun` starts, or else this one alone."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, distributed, nn

from openveinnet.support.errors import InputError


@dataclass(frozen=True)
class Processes:
    """Every member trains on batches of its own, with the mean gradient. Only the first writes files."""

    rank: int = 0
    size: int = 1
    local_rank: int = 0

    @classmethod
    def current(cls) -> "Processes":
        if not (distributed.is_available() and distributed.is_torchelastic_launched()):
            return cls()
        return cls(*(int(os.environ[name]) for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK")))

    @property
    def leads(self) -> bool:
        return self.rank == 0

    @contextmanager
    def gathered(self, device: torch.device) -> Iterator[torch.device]:
        """Connects the members. Gives this one's device: of several GPUs, each member has its own."""
        if self.size == 1:
            yield device
            return
        if device.type == "cuda":
            if device.index is not None or self.local_rank >= torch.cuda.device_count():
                raise InputError("under torchrun, start one process for each GPU and name none in --device")
            device = torch.device("cuda", self.local_rank)
            torch.cuda.set_device(device)
        distributed.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
        try:
            yield device
        finally:
            distributed.destroy_process_group()

    def average_gradients(self, module: nn.Module) -> None:
        """Average them over all members, in one message, as the networks are small."""
        if self.size == 1:
            return
        gradients = [parameter.grad for parameter in module.parameters() if parameter.grad is not None]
        total = torch.cat([gradient.flatten() for gradient in gradients])
        distributed.all_reduce(total)
        parts = torch.split(total / self.size, [gradient.numel() for gradient in gradients])
        for gradient, part in zip(gradients, parts, strict=True):
            gradient.copy_(part.view(gradient.shape))

    def agree(self, seconds: float, stopping: bool) -> tuple[float, bool]:
        """The latest clock, and whether any member is to stop, so that all take the same steps."""
        if self.size == 1:
            return seconds, stopping
        values = torch.tensor([seconds, stopping], dtype=torch.float64)
        distributed.all_reduce(values, distributed.ReduceOp.MAX)
        return float(values[0]), bool(values[1])

    def mean(self, value: Tensor) -> float:
        if self.size > 1:
            distributed.all_reduce(value)
        return value.item() / self.size
