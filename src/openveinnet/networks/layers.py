"""A convolution with its batch norm: the unit that the rest of the network is made of."""

from torch import Tensor, nn
from torch.nn import functional


class Norm(nn.BatchNorm2d):
    """Batch norm, then GELU if asked, then the addition of `skip` if given."""

    def __init__(self, channels: int, *, gelu: bool = False) -> None:
        super().__init__(channels)
        self.gelu = gelu

    def forward(self, x: Tensor, skip: Tensor | None = None) -> Tensor:
        x = super().forward(x)
        if self.gelu:
            x = functional.gelu(x)
        return x if skip is None else x + skip


class ConvNorm(nn.Module):
    """A convolution followed by `Norm`. Padding keeps the size unless it is given."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 1,
        *,
        stride: int = 1,
        padding: int | None = None,
        groups: int = 1,
        gelu: bool = False,
    ) -> None:
        super().__init__()
        padding = kernel // 2 if padding is None else padding
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, padding, groups=groups)
        self.norm = Norm(outputs, gelu=gelu)

    def forward(self, x: Tensor, skip: Tensor | None = None) -> Tensor:
        out: Tensor = self.norm(convolve(x, self.conv), skip)
        return out


def fold_copies(weight: Tensor, channels: int) -> Tensor:
    """Weights for a grey image, from weights (out, copies, ...) for equal copies of it."""
    return weight.sum(1, keepdim=True) if channels == 1 else weight


def convolve(x: Tensor, conv: nn.Conv2d) -> Tensor:
    """`conv(x)`, where a single channel stands for as many equal ones as `conv` expects."""
    weight = fold_copies(conv.weight, x.shape[1])
    return functional.conv2d(x, weight, conv.bias, conv.stride, conv.padding, groups=conv.groups)
