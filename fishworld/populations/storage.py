"""A payoff table's JSON file: the environment, the policies' names, and every episode's scores.

Version 2 depends on no order of keys and no spelling of numbers, so a formatter may rewrite it.
It also has each policy's digest, and says which scores the step limit cut short.
"""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from fishworld import registry
from fishworld.envs.making import make_env
from fishworld.errors import BadValueError
from fishworld.files import write_atomically
from fishworld.policies.named import Named, as_named
from fishworld.populations.arena import Arena, Block, whole_population
from fishworld.populations.fingerprints import Fingerprint
from fishworld.protocols import SEARCH_TIME, Policy, Scores

FORMAT = "fishworld-payoffs"
VERSION = 2

Content = dict[str, Any]
"""The file's "table"."""


def write(arena: Arena, path: Path) -> None:
    """Replace the file with all that `arena` has played."""
    policies = [
        {"name": name, "source": _source(policy), "digest": digest, "trial": trial.tolist()}
        for (name, policy), (digest, trial) in zip(
            arena.policies.items(), arena.fingerprints, strict=True
        )
    ]
    blocks = [
        {
            "first": str(block.first),  # Many programs round whole numbers as large as this.
            "profiles": block.profiles,
            "scores": scores.values.tolist(),
            "cut_short": np.argwhere(scores.cut_short).tolist(),
        }
        for block, scores in arena.played.items()
    ]
    content = _environment(arena)
    content |= {"episodes": arena.episodes, "policies": policies, "blocks": blocks}
    whole = {"format": FORMAT, "version": VERSION, "checksum": _checksum(content), "table": content}
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, json.dumps(whole).encode())


def read(path: Path) -> Arena:
    """The arena of a saved table. It holds only the policies that a name or a folder gives."""
    content = _content(path)
    if content["env"] not in registry.ids():  # A file never makes us import anything.
        raise BadValueError(f"{path} is of {content['env']}: import the module that registers it")
    settings = registry.settings_for(content["env"], **content["settings"])
    settings, n_agents = whole_population(settings)
    policies: dict[str, Policy | None] = {
        each["name"]: Named(each["source"]) if each["source"] else None
        for each in content["policies"]
    }
    arena = Arena(settings, n_agents, content["seed"], content["episodes"], policies)
    arena.fingerprints = _fingerprints(content)
    arena.played = _played(content, arena)
    return arena


def take_in(arena: Arena, path: Path) -> None:
    """Give `arena` the episodes in the file, which must be an earlier state of the same table."""
    if not path.exists():
        return
    content = _content(path)
    stored_names = [each["name"] for each in content["policies"]]
    theirs = content | {"policies": stored_names}
    ours = json.loads(json.dumps(_environment(arena)))  # As a file has it, with lists for tuples.
    ours["policies"] = list(arena.policies)[: len(stored_names)]
    for key in ours:
        if ours[key] != theirs[key]:
            raise BadValueError(
                f"{path} holds a table with other {key} ({theirs[key]!r:.200}); choose another file"
            )
    played = _played(content, arena)
    arena.refuse_if_changed(_fingerprints(content), played, str(path))
    arena.played = played | arena.played


def _environment(arena: Arena) -> Content:
    return {"env": arena.settings.env, "settings": arena.settings.as_keywords(), "seed": arena.seed}


def _source(policy: Policy | None) -> str | None:
    """The name or folder from which a policy can be loaded again, if there is one."""
    named = as_named(policy)
    return named.source if named and not named.deterministic else None


def _fingerprints(content: Content) -> tuple[Fingerprint, ...]:
    policies = content["policies"]
    return tuple(Fingerprint(each["digest"], np.array(each["trial"])) for each in policies)


def _played(content: Content, arena: Arena) -> dict[Block, Scores]:
    is_timed = arena.settings.game.metric == SEARCH_TIME
    step_limit = make_env(arena.settings, 1).step_limit if is_timed else None
    played = {}
    for stored in content["blocks"]:
        block = Block(int(stored["first"]), tuple(map(tuple, stored["profiles"])))
        values = np.array(stored["scores"], np.float64)
        cut_short = np.zeros(values.shape, np.bool_)
        if "cut_short" in stored:
            for episode, policy in stored["cut_short"]:
                cut_short[episode, policy] = True
        elif step_limit:
            # Version 1 does not say, so mark every total that is long enough to hide the limit.
            cut_short = np.round(values * block.profiles) >= step_limit
        played[block] = Scores(values, cut_short)
    return played


def _content(path: Path) -> Content:
    """The checked table of a file of any version, in the form of the present one."""
    try:
        whole = json.loads(path.read_bytes())
    except ValueError as error:
        raise BadValueError(f"{path} is damaged, or is no payoff table: {error}") from None
    if not isinstance(whole, dict) or whole.get("format") != FORMAT:
        raise BadValueError(f"{path} is no payoff table")
    version = whole.get("version")
    if version not in (1, VERSION):
        raise BadValueError(f"{path} has version {version!r}; upgrade Fishworld")
    content: Content = whole.get("table", {})
    checksum = zlib.crc32(json.dumps(content).encode()) if version == 1 else _checksum(content)
    if whole.get("checksum") != checksum:
        raise BadValueError(f"{path} is damaged: its checksum does not match")
    return _from_version_1(content) if version == 1 else content


def _from_version_1(content: Content) -> Content:
    sources_and_trials = zip(content["policies"].items(), content["trials"], strict=True)
    policies = [
        {"name": name, "source": source, "digest": None, "trial": trial}
        for (name, source), trial in sources_and_trials
    ]
    return content | {"policies": policies}


def _checksum(content: Content) -> int:
    """It is the same for any order of the keys, and for 2.0 as for 2."""

    def whole_if_possible(text: str) -> float:
        number = float(text)
        return int(number) if number.is_integer() else number

    plain = json.loads(json.dumps(content), parse_float=whole_if_possible)
    return zlib.crc32(json.dumps(plain, sort_keys=True).encode())
