"""A convolution with its batch norm: the unit that the rest of the network is made of."""

from torch import Tensor, nn
from torch.nn import functional

from openveinnet.networks.cpu.batch_norm import batch_norm
from openveinnet.networks.cpu.launch import applies
from openveinnet.networks.cpu.simd import LANES


def fold_copies(weight: Tensor, channels: int) -> Tensor:
    """Weights for a grey image, from weights (out, copies, ...) for equal copies of it."""
    return weight.sum(1, keepdim=True) if channels == 1 else weight


def convolve(x: Tensor, weight: Tensor, bias: Tensor | None, like: nn.Conv2d) -> Tensor:
    """A convolution with the settings of `like`. One channel stands for as many equal ones as it takes."""
    weight = fold_copies(weight, x.shape[1])
    return functional.conv2d(x, weight, bias, like.stride, like.padding, groups=like.groups)


class ConvNorm(nn.Module):
    """Convolution, batch norm, GELU if asked, plus `skip` if given. By default padding keeps the size."""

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
        self.norm = nn.BatchNorm2d(outputs)
        self.gelu = gelu

    def forward(self, x: Tensor, skip: Tensor | None = None) -> Tensor:
        conv = self.conv
        assert conv.bias is not None
        if self.norm.training and applies(x) and conv.out_channels % LANES == 0:
            return batch_norm(convolve(x, conv.weight, None, conv), conv.bias, self.norm, self.gelu, skip)
        x = self.norm(convolve(x, conv.weight, conv.bias, conv))
        if self.gelu:
            x = functional.gelu(x)
        return x if skip is None else x + skip
