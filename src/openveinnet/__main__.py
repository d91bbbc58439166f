"""The `openveinnet` command, also as `python -m openveinnet`."""

import sys
from contextlib import suppress

from openveinnet.support.errors import FAULT_STATUS


def main() -> int:
    """`cli.main`, for which even importing may fail, as it does when memory is short."""
    try:
        from openveinnet import cli

        return cli.main()
    except Exception:
        with suppress(Exception):
            sys.excepthook(*sys.exc_info())
        return FAULT_STATUS


if __name__ == "__main__":
    sys.exit(main())
