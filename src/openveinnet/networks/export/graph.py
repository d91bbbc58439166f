"""A graph unit for export."""

from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from openveinnet.networks.layers.graph import Grapher


class FrozenGrapher(nn.Module):
    """A `Grapher` that takes the maximum first, for one image."""

    closeness: Tensor
    order: Tensor

    def __init__(self, unit: Grapher) -> None:
        super().__init__()
        self.project, self.restore = unit.project, unit.restore
        self.neighbours, self.dilation = unit.neighbours, unit.dilation
        # The runtime's top-k keeps a heap, and is far quicker when a node meets the near ones first.
        closeness, order = (unit.bias / -2).sort(dim=1, descending=True, stable=True)
        self.register_buffer("closeness", closeness)  # the export stores equal buffers once
        self.register_buffer("order", order.int())
        mix = fuse_conv_bn_eval(unit.mix.conv, unit.mix.norm).requires_grad_(False)
        own, relative = mix.weight[:, 0::2], mix.weight[:, 1::2]
        self.own, self.highest = own - relative, relative.contiguous()
        self.bias, self.groups = mix.bias, mix.groups

    def forward(self, x: Tensor) -> Tensor:
        y = self.project(x)
        _, channels, rows, columns = map(int, y.shape)
        nodes = y.reshape(channels, -1).T
        unit = nodes / nodes.norm(dim=1, keepdim=True).clamp(min=1e-12)
        scores = (unit @ unit.T).gather(1, self.order) + self.closeness
        best = scores.topk(self.neighbours * self.dilation, sorted=self.dilation > 1).indices
        edges = self.order.gather(1, best[:, :: self.dilation] if self.dilation > 1 else best)
        highest = functional.embedding(edges, nodes).amax(1).T.reshape(1, channels, rows, columns)
        mixed = functional.conv2d(y, self.own, self.bias, groups=self.groups)
        mixed = mixed + functional.conv2d(highest, self.highest, groups=self.groups)
        out: Tensor = self.restore(functional.gelu(mixed), x)
        return out
