"""The `fishworld` command. Each subcommand is a module with a `main(arguments)`."""

import importlib
import sys
import traceback
from collections.abc import Sequence

from fishworld import __version__
from fishworld.cli.output import survive_any_encoding
from fishworld.errors import BadValueError, PolicyError, UsageError

COMMANDS = {
    "evaluate": "a policy's mean search time or return, with its standard error",
    "benchmark": "compare policies over scenarios or settings, with their social gains",
    "train": "train a policy, among fixed co-players or in self-play",
    "analyse": "what a policy's moves or messages tell, and how its fish school",
    "payoffs": "the payoff table of a population of policies, and its equilibria",
    "exploitability": "what one agent gains by training a best response to a policy",
    "reproduce": "reproduce the figures of both papers",
    "watch": "show a policy in a window, or save a video",
    "play": "be a fish, with the keyboard",
    "record": "save a policy's episodes as a Minari dataset",
}

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, by default the program's own. Returns the exit status."""
    survive_any_encoding()
    arguments = sys.argv[1:] if arguments is None else arguments
    command, *rest = arguments or ["--help"]
    if command in ("--help", "-h"):
        listing = (f"  {name:<16}{meaning}" for name, meaning in COMMANDS.items())
        print("usage: fishworld COMMAND [--help]\n", *listing, sep="\n")
        return 0
    if command == "--version":
        print(f"fishworld {__version__}")
        return 0
    try:
        if command not in COMMANDS:
            raise BadValueError(f"unknown command {command!r}; choose from {', '.join(COMMANDS)}")
        importlib.import_module(f"fishworld.cli.{command}").main(rest)
    except (UsageError, OSError, PolicyError) as error:  # Any other is a bug, ours or theirs.
        if isinstance(error, PolicyError) and error.__cause__:
            traceback.print_exception(error.__cause__)
        print(f"fishworld: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("fishworld: interrupted", file=sys.stderr)
        return _INTERRUPTED
    return 0
