"""The learned methods that the paper compares with. Only `config` can be imported without PyTorch."""
