"""Fused CPU versions of the layers, with their own backward passes.

They are compiled by Numba on first use and cached. Tensors are channels-last, in fp32 or bf16; arithmetic is
always fp32. `layers.use_kernels` puts them in the place of the plain PyTorch forms, which GPUs keep.
"""
