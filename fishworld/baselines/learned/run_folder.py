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

from fishworld.errors import BadValueError
from fishworld.files import write_atomically, write_json

FORMAT = "fishworld-run"
VERSION = 1
DESCRIPTION = "run.json"
MAX_FILE_BYTES = 2**31
_CHECKSUM = "sha256"

SHIPPED = Path(__file__).parent.parent / "baselines" / "trained"


class RunFolderError(BadValueError):
    """A run folder is damaged, foreign, too new, or does not fit the world."""


def shipped_names() -> list[str]:
    return sorted(description.parent.name for description in SHIPPED.glob(f"*/{DESCRIPTION}"))


def _read_bytes(path: Path) -> bytes:
    if not path.is_file():
        raise RunFolderError(f"{path.parent} is not a whole run folder: it has no {path.name}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise RunFolderError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    return path.read_bytes()


@dataclasses.dataclass(frozen=True)
class RunFolder:
    path: Path
    env: str
    settings: dict[str, Any]
    """The environment's settings."""
    training: dict[str, Any]
    packages: dict[str, str]
    command: str

    @classmethod
    def open(cls, source: str | os.PathLike[str]) -> "RunFolder":
        """A shipped policy's name, or else a path."""
        path = SHIPPED / source if source in shipped_names() else Path(source).expanduser()
        content = _read_bytes(path / DESCRIPTION)
        try:
            description = json.loads(content)
        except (ValueError, RecursionError) as error:
            raise RunFolderError(f"{path / DESCRIPTION} is damaged: {error}") from error
        if not isinstance(description, dict) or description.get("format") != FORMAT:
            raise RunFolderError(f"{path / DESCRIPTION} was not written by Fishworld")
        if description.get("version") != VERSION:
            raise RunFolderError(
                f"{path} has run format {description.get('version')!r}, but this Fishworld reads "
                f"format {VERSION}; a newer format needs a newer Fishworld"
            )
        kinds = {"env": str, "settings": dict, "training": dict, "packages": dict, "command": str}
        for name, kind in kinds.items():
            if not isinstance(description.get(name), kind):
                raise RunFolderError(
                    f"{path / DESCRIPTION} is damaged: {name!r} is missing or wrong"
                )
        return cls(path, **{name: description[name] for name in kinds})

    def describe(self) -> None:
        fields = {name: value for name, value in vars(self).items() if name != "path"}
        write_json(self.path / DESCRIPTION, {"format": FORMAT, "version": VERSION, **fields})

    def read_tensors(self, name: str) -> dict[str, NDArray[Any]]:
        path = self.path / f"{name}.safetensors"
        try:
            tensors = safetensors.numpy.load(_read_bytes(path))
        except (safetensors.SafetensorError, KeyError) as error:
            raise RunFolderError(f"{path} is damaged: {error}") from error
        if _digest(tensors) != tensors.pop(_CHECKSUM, np.empty(0)).tobytes():
            raise RunFolderError(f"{path} is damaged: its checksum does not match")
        return {key: tensor.copy() for key, tensor in tensors.items()}

    def write_tensors(self, name: str, tensors: Mapping[str, NDArray[Any]]) -> None:
        tensors = {key: np.asarray(tensor, order="C") for key, tensor in tensors.items()}
        tensors[_CHECKSUM] = np.frombuffer(_digest(tensors), np.uint8)
        write_atomically(self.path / f"{name}.safetensors", safetensors.numpy.save(tensors))


def _digest(tensors: Mapping[str, NDArray[Any]]) -> bytes:
    """Damaged weights would still act, and give plausible wrong numbers."""
    digest = hashlib.sha256()
    for name in sorted(tensors.keys() - {_CHECKSUM}):
        digest.update(name.encode() + tensors[name].tobytes())
    return digest.digest()
