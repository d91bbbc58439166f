"""`python -m openveinnet` is the `openveinnet` command."""

import sys

from openveinnet.cli import main

if __name__ == "__main__":
    sys.exit(main())
