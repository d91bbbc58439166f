"""Faster CPU versions of the layers, as kernels with their own backward passes.

Numba compiles them on first use and caches them. Tensors are channels-last, in fp32 or bf16; arithmetic is
always fp32. `layers.use_kernels` puts them in the place of the plain PyTorch forms, which GPUs keep.
"""
