"""Finding a command's positional arguments, such as its policy, wherever they stand among flags.

The policy can decide the environment, and the environment decides which flags exist. So the policy
has to be found before the command line can be parsed.
"""

import contextlib
import itertools
import typing
from collections.abc import Callable, Sequence

from fishworld.cli.setting_flags import SWITCH_VALUES
from fishworld.errors import UsageError
from fishworld.settings import Settings

SettingsOf = Callable[[Sequence[str]], type[Settings]]
"""From a command line that begins with its policy, the settings class of its environment."""


def positionals_first(
    arguments: Sequence[str], options: type, settings_of: SettingsOf
) -> list[str]:
    """The same command line, with its positional arguments moved to the front.

    `options` is the dataclass of the command's own flags. Any other flag is taken for a setting's.
    """
    own_flags = typing.get_type_hints(options)
    positionals = list(itertools.takewhile(lambda word: not _is_flag(word), arguments))
    flags: list[str] = []
    for flag, *words in _flags_with_words(arguments[len(positionals) :]):
        name = flag.lstrip("-").replace("-", "_")
        # `--scenario` is short for `--scenarios`, in a command that has only the second.
        own_type = own_flags.get(name) or own_flags.get(f"{name}s" if name == "scenario" else name)
        if "=" in flag or not words:
            n_values = 0
        elif own_type is not None:
            n_values = _n_values_of_option(own_type, words)
        elif _is_bare_switch(name, words[0], [*positionals, words[0], *arguments], settings_of):
            n_values = 0
        else:
            # One value, and any further numbers, as in `--size 11 17`.
            n_values = 1 + len(list(itertools.takewhile(_is_number, words[1:])))
        flags += [flag, *words[:n_values]]
        positionals += words[n_values:]
    return positionals + flags


def _flags_with_words(arguments: Sequence[str]) -> list[list[str]]:
    """Each flag, with the words between it and the next flag."""
    groups: list[list[str]] = []
    for word in arguments:
        if _is_flag(word):
            groups.append([])
        groups[-1].append(word)
    return groups


def _n_values_of_option(declared: object, words: Sequence[str]) -> int:
    """How many of the words after it belong to an option of this type."""
    if declared is bool:
        return 0
    alternatives = (declared, *typing.get_args(declared))
    takes_several = any(typing.get_origin(each) is tuple for each in alternatives)
    return len(words) if takes_several else 1


def _is_bare_switch(name: str, word: str, line: Sequence[str], settings_of: SettingsOf) -> bool:
    """Whether `--name word` is a true-or-false setting and then a policy, as `--lying greedy` is.

    `line` is the command line as it would be if `word` were a policy.
    """
    if _is_number(word) or word.lower() in SWITCH_VALUES:
        return False
    with contextlib.suppress(UsageError):  # Then the word is not a policy.
        declared = {field.name: field.default for field in settings_of(line).declared()}
        return isinstance(declared.get(name), bool)
    return False


def _is_flag(word: str) -> bool:
    return word.startswith("-") and not _is_number(word)


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True
