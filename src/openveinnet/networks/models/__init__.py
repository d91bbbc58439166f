"""One network a file: OpenVeinNet, and the learned methods that its paper compares with."""
