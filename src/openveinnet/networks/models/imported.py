"""A user's own network."""

import inspect
from contextlib import suppress

import torch
from torch import Tensor, nn

from openveinnet.networks.config import ArchitectureConfig
from openveinnet.networks.models.base import Embedder
from openveinnet.networks.models.openveinnet import Features
from openveinnet.support.errors import InputError
from openveinnet.support.importing import import_object, users_code


class ImportedNetwork(Embedder):
    """Any `nn.Module` from images to embeddings. It is given `height` and `width` if it takes them.

    One that fails on a grey image, as a backbone for photographs does, gets three copies of it.
    """

    input_channels = 1

    def __init__(self, config: ArchitectureConfig) -> None:
        super().__init__(config)
        path, (height, width) = config.architecture, config.inner_size()
        size = {"height": height, "width": width}
        make, images = import_object(path), torch.zeros(2, 1, height, width)
        with users_code(f"cannot build the network {path}"):
            taken = inspect.signature(make).parameters
            self.module = make(**{name: size[name] for name in size if name in taken}, **config.options)
        if not isinstance(self.module, nn.Module):
            raise InputError(f"{path} gave {type(self.module).__name__}, not a torch.nn.Module")
        modes = {layer: layer.training for layer in self.modules()}
        with users_code(f"{path} fails on images of shape {tuple(images.shape)}"), torch.no_grad():
            found = self.eval()._try_channels(images)
        for layer, training in modes.items():
            layer.training = training
        if not isinstance(found, Tensor) or found.ndim != 2 or len(found) != len(images):
            given = tuple(found.shape) if isinstance(found, Tensor) else type(found).__name__
            raise InputError(f"{path} must give one embedding for each image, of shape (2, D), not {given}")
        self.embedding_size = found.shape[1]

    def _try_channels(self, images: Tensor) -> Tensor:
        try:
            return self.embed(images)
        except Exception:
            self.input_channels = 3
            with suppress(Exception):
                return self.embed(images.repeat(1, 3, 1, 1))
            raise

    def embed(self, images: Tensor) -> Tensor:
        out: Tensor | Features = self.module(images)
        return out.embedding if isinstance(out, Features) else out
