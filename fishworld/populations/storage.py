"""A table's file: its game, its policies' names, and every world that it has played."""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from fishworld import registry
from fishworld.errors import BadValueError
from fishworld.files import write_atomically
from fishworld.policies.named import Named
from fishworld.populations.arena import Arena, Block, is_repeat, whole_population

FORMAT = {"format": "fishworld-payoffs", "version": 1}


def write(arena: Arena, path: Path) -> None:
    content = {
        **_game(arena),
        "episodes": arena.episodes,
        "policies": {name: _source(policy) for name, policy in arena.policies.items()},
        "trials": [scores.tolist() for scores in arena.trials],
        "blocks": [
            {**block._asdict(), "scores": scores.tolist()} for block, scores in arena.played.items()
        ],
    }
    whole = {**FORMAT, "checksum": _checksum(content), "table": content}
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, json.dumps(whole).encode())


def read(path: Path) -> Arena:
    content = _content(path)
    if content["env"] not in registry.ids():  # A file never makes us import anything.
        raise BadValueError(f"{path} is of {content['env']}: import the module that registers it")
    settings = registry.settings_for(content["env"], **content["settings"])
    policies = {name: source and Named(source) for name, source in content["policies"].items()}
    arena = Arena(*whole_population(settings), content["seed"], content["episodes"], policies)
    arena.trials = tuple(map(np.array, content["trials"]))
    return _filled(arena, content)


def take_in(arena: Arena, path: Path) -> None:
    """Give `arena` what the file holds, if that is a table of its game and its first policies."""
    if not path.exists():
        return
    content, ours = _content(path), json.loads(json.dumps(_game(arena)))
    theirs = {**content, "policies": list(content["policies"])}
    ours["policies"] = list(arena.policies)[: len(content["policies"])]
    if differing := [key for key in ours if ours[key] != theirs[key]]:
        raise BadValueError(
            f"{path} holds a table with other {differing[0]} ({theirs[differing[0]]!r:.200}); "
            "choose another file"
        )
    for name, mine, stored in zip(arena.policies, arena.trials, content["trials"], strict=False):
        if not is_repeat(mine, np.array(stored)):
            raise BadValueError(f"{name} scored otherwise in {path}; choose another file")
    _filled(arena, content)


def _filled(arena: Arena, content: dict[str, Any]) -> Arena:
    for each in content["blocks"]:
        block = Block(each["first"], tuple(map(tuple, each["profiles"])))
        arena.played.setdefault(block, np.array(each["scores"]))
    return arena


def _game(arena: Arena) -> dict[str, Any]:
    return {"env": arena.settings.env, "settings": arena.settings.as_keywords(), "seed": arena.seed}


def _source(policy: object) -> str | None:
    return policy.source if isinstance(policy, Named) and not policy.deterministic else None


def _checksum(content: object) -> int:
    return zlib.crc32(json.dumps(content).encode())


def _content(path: Path) -> dict[str, Any]:
    try:
        whole = json.loads(path.read_bytes())
    except ValueError as error:
        raise BadValueError(f"{path} is damaged, or is no payoff table: {error}") from None
    if not isinstance(whole, dict) or whole.get("format") != FORMAT["format"]:
        raise BadValueError(f"{path} is no payoff table")
    if whole.get("version") != FORMAT["version"]:
        raise BadValueError(f"{path} has version {whole.get('version')!r}; upgrade Fishworld")
    if whole.get("checksum") != _checksum(whole.get("table")):
        raise BadValueError(f"{path} is damaged: its checksum does not match")
    return whole["table"]  # type: ignore[no-any-return]
