"""OpenVeinNet, its layers and its losses. Only `config` can be imported without PyTorch."""
