"""The `fishworld` command. Each subcommand is a module with a `main(arguments)`."""

import importlib
import sys
import traceback
from collections.abc import Sequence

from fishworld import __version__
from fishworld.cli.output import survive_any_encoding
from fishworld.errors import BadValueError, PolicyError, UsageError

COMMANDS = {
    "evaluate": "a policy's mean search time or return, with its error",
    "benchmark": "policies in scenarios or a sweep, with what they gain from others",
    "train": "train a fish, a whole school, Alice or Bob",
    "analyse": "what a policy's moves or messages tell, and how its fish school",
    "payoffs": "where a population of policies settles, and who can invade it",
    "exploitability": "what one agent gains by learning to exploit a policy",
    "reproduce": "the figures of both papers",
    "watch": "show a policy in a window, or save a video",
    "play": "search with the arrow keys",
    "record": "save a policy's episodes as a Minari dataset",
}

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    survive_any_encoding()
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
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
