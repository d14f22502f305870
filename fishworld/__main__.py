"""`python -m fishworld` is the `fishworld` command."""

import sys

from fishworld.cli import main

if __name__ == "__main__":
    sys.exit(main())
