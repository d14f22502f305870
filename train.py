"""Train a fish among infotaxis fish. `python train.py --help` lists what else it can train."""

import sys

from fishworld.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
