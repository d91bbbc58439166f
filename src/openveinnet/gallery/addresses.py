"""Which connections may go without encryption."""

import ipaddress


def is_this_machine(host: str) -> bool:
    """Whether it is a loopback address. No name is looked up, as the answer could differ the next time."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
