"""A convolution with its batch norm: the unit that the rest of the network is made of."""

from torch import Tensor, nn
from torch.nn import functional


def fold_copies(weight: Tensor, channels: int) -> Tensor:
    """Weights for a grey image, from weights (out, copies, ...) for equal copies of it."""
    return weight.sum(1, keepdim=True) if channels == 1 else weight


def start_kaiming_normal(network: nn.Module) -> None:
    """Draw every convolution's weights as He et al. (2015) do, with biases of zero."""
    for module in network.modules():
        if isinstance(module, nn.Conv1d | nn.Conv2d):
            nn.init.kaiming_normal_(module.weight)
            if module.bias is not None:
                nn.init.zeros_(module.bias)


class Conv(nn.Conv2d):
    """A convolution to which a grey image stands for as many equal channels as it has weights for."""

    def apply_weights(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        """The same convolution with other weights, such as those of some of its outputs."""
        weight = fold_copies(weight, x.shape[1])
        return functional.conv2d(x, weight, bias, self.stride, self.padding, groups=self.groups)

    def forward(self, x: Tensor) -> Tensor:
        return self.apply_weights(x, self.weight, self.bias)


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
        self.conv = Conv(inputs, outputs, kernel, stride, padding, groups=groups)
        self.norm = nn.BatchNorm2d(outputs)
        self.gelu = gelu

    def forward(self, x: Tensor, skip: Tensor | None = None) -> Tensor:
        x = self.norm(self.conv(x))
        if self.gelu:
            x = functional.gelu(x)
        return x if skip is None else x + skip
