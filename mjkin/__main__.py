"""`python -m mjkin` is the `mjkin` command."""

import sys

from mjkin.cli import main

if __name__ == "__main__":
    sys.exit(main())
