"""Reading and writing run folders: JSON and tensors only, so that loading runs no code."""

import dataclasses
import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from fishworld import registry
from fishworld.errors import BadValueError
from fishworld.files import write_atomically, write_json

FORMAT = "fishworld-run"
VERSION = 4
DESCRIPTION = "run.json"
MAX_FILE_BYTES = 2**31
COPIES = "policies"
"""The subfolder with copies of the runs and mixtures that this one was trained among."""
_NAMING_COPIES = "settings", "training"
_CHECKSUM = "sha256"
_PPO_BEFORE_FORMAT_4 = {
    "memory": False,
    "rollout_steps": 16,
    "value_weight": 2.0,
    "normalise_values": False,
    "max_grad_norm": 0.0,
    "signalling": 0.0,
    "warm_up": 0.0,
}
"""The values at which these later settings used to be fixed."""

SHIPPED = Path(__file__).parent.parent / "trained"


class RunFolderError(BadValueError):
    """A run folder is damaged, foreign, too new, or does not fit the environment."""


def shipped_names() -> list[str]:
    return sorted(description.parent.name for description in SHIPPED.glob(f"*/{DESCRIPTION}"))


def team_folders(n_teams: int) -> list[str]:
    return [f"team-{number}" for number in range(n_teams)]


def read_bytes(path: Path) -> bytes:
    if not path.is_file():
        raise RunFolderError(f"{path.parent} is not a whole run folder: it has no {path.name}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise RunFolderError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    return path.read_bytes()


def read_description(path: Path, kind: str, newest: int) -> dict[str, Any]:
    content = read_bytes(path)
    try:
        description = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise RunFolderError(f"{path} is damaged: {error}") from error
    if not isinstance(description, dict) or description.get("format") != kind:
        raise RunFolderError(f"{path} was not written by Fishworld")
    if description.get("version") not in range(1, newest + 1):
        raise RunFolderError(
            f"{path} has format {description.get('version')!r}, but this Fishworld reads "
            f"formats up to {newest}; a newer format needs a newer Fishworld"
        )
    return description


@dataclasses.dataclass(frozen=True)
class RunFolder:
    """A training run on disk: its description, from `run.json`, and access to its tensors."""

    path: Path
    env: str
    settings: dict[str, Any]
    """The environment's settings."""
    training: dict[str, Any]
    packages: dict[str, str]
    command: str
    rules: str | None = None
    """A digest of the code of a user's environment, by which `resume` notices an edit."""

    @classmethod
    def open(cls, source: str | os.PathLike[str]) -> "RunFolder":
        """A shipped policy's name, or else a path."""
        path = SHIPPED / source if source in shipped_names() else Path(source).expanduser()
        description = read_description(path / DESCRIPTION, FORMAT, VERSION)
        kinds = {"env": str, "settings": dict, "training": dict, "packages": dict, "command": str}
        for name, kind in kinds.items():
            if not isinstance(description.get(name), kind):
                raise RunFolderError(
                    f"{path / DESCRIPTION} is damaged: {name!r} is missing or wrong"
                )
        if ":" in description["env"]:  # Looking it up would import a module.
            raise RunFolderError(f"{path / DESCRIPTION} is damaged: its env is no plain id")
        fields = {name: description[name] for name in kinds}
        for name in _NAMING_COPIES:
            fields[name] = _moved(fields[name], f"./{COPIES}/", copies_in(path))
        fields["training"] = _upgraded(fields["training"], description["version"])
        return cls(path, **fields, rules=description.get("rules"))

    @property
    def inputs(self) -> Any:
        """The `inputs` of its network, or None for the observation as it is."""
        inputs = self.training.get("inputs")
        if inputs != "observation" and not registry.game(self.env).inputs:
            return None  # Format 1 named some even where they were not used.
        return inputs

    def describe(self, home: Path | None = None) -> None:
        """Write `run.json`. A copy of a run gives, as `home`, the run whose copies it names."""
        fields = {name: value for name, value in vars(self).items() if name != "path"}
        for name in _NAMING_COPIES:
            fields[name] = _moved(fields[name], copies_in(home or self.path), f"./{COPIES}/")
        write_json(self.path / DESCRIPTION, {"format": FORMAT, "version": VERSION, **fields})

    def publish(
        self, policies: Mapping[str, Mapping[str, NDArray[Any]]], home: Path | None = None
    ) -> None:
        """Write a folder to be played. Until `run.json` comes, nobody takes it for a run."""
        self.path.mkdir(parents=True, exist_ok=True)
        for name, weights in policies.items():
            self.write_tensors(name, weights)
        self.describe(home)

    def refuse_if_teams(self, within: Path | None = None) -> None:
        if isinstance(teams := self.training.get("teams"), list):
            home = within or self.path
            folders = ", ".join(str(home / each) for each in team_folders(len(teams)))
            raise RunFolderError(f"{home} holds teams; give one of {folders}")

    def has_tensors(self, name: str) -> bool:
        return (self.path / f"{name}.safetensors").exists()

    def read_tensors(self, name: str) -> dict[str, NDArray[Any]]:
        path = self.path / f"{name}.safetensors"
        try:
            tensors = safetensors.numpy.load(read_bytes(path))
        except (safetensors.SafetensorError, KeyError) as error:
            raise RunFolderError(f"{path} is damaged: {error}") from error
        if _digest(tensors) != tensors.pop(_CHECKSUM, np.empty(0)).tobytes():
            raise RunFolderError(f"{path} is damaged: its checksum does not match")
        return {key: tensor.copy() for key, tensor in tensors.items()}

    def write_tensors(self, name: str, tensors: Mapping[str, NDArray[Any]]) -> None:
        tensors = {key: np.asarray(tensor, order="C") for key, tensor in tensors.items()}
        tensors[_CHECKSUM] = np.frombuffer(_digest(tensors), np.uint8)
        write_atomically(self.path / f"{name}.safetensors", safetensors.numpy.save(tensors))


def _upgraded(training: dict[str, Any], version: int) -> dict[str, Any]:
    """The training settings of an earlier format, as today's trainer would continue them."""
    if version >= 4 or training.get("algorithm") != "ppo":
        return training
    if version == 1 or training.get("inputs") is None:  # Stable-Baselines3 trained these.
        return training | {"algorithm": "stock-ppo"}
    return _PPO_BEFORE_FORMAT_4 | training


def copies_in(path: Path) -> str:
    return f"{path.resolve() / COPIES}{os.sep}"


def _moved(value: Any, old: str, new: str) -> Any:
    """Settings in which each path that begins with `old` begins with `new` instead."""
    if isinstance(value, dict):
        return {_moved(key, old, new): _moved(item, old, new) for key, item in value.items()}
    if isinstance(value, list):
        return [_moved(item, old, new) for item in value]
    return new + value[len(old) :] if isinstance(value, str) and value.startswith(old) else value


def _digest(tensors: Mapping[str, NDArray[Any]]) -> bytes:
    """Damaged weights would still act, and give plausible wrong numbers."""
    digest = hashlib.sha256()
    for name in sorted(tensors.keys() - {_CHECKSUM}):
        digest.update(name.encode() + tensors[name].tobytes())
    return digest.digest()
