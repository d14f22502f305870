"""Importing a user's module by its name or by the path of its file."""

import ast
import importlib
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from fishworld.errors import BadValueError

_SPELT_OUT = "fishworld_file_"


class _FileFinder:
    """Finds a module whose name spells out its file's path, so that workers can import it too."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith(_SPELT_OUT):
            return None
        file = os.fsdecode(bytes.fromhex(name.removeprefix(_SPELT_OUT)))
        return importlib.util.spec_from_file_location(name, file)


sys.meta_path.append(_FileFinder)


def import_users_module(text: str) -> ModuleType:
    file = Path(text).expanduser().resolve() if text.endswith(".py") else None
    if file and not file.is_file():
        raise BadValueError(f"cannot load {text}: there is no such file")
    folder = str(file.parent if file else Path.cwd())
    if folder not in sys.path:  # As `python` would, but a console script does not.
        sys.path.append(folder)
    importlib.invalidate_caches()
    name = text
    if file:
        _check_neighbours(file)
        name = file.stem if _is_imported_as(file) else _SPELT_OUT + os.fsencode(file).hex()
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # The module is there, and the fault is inside it.
        raise BadValueError(f"cannot load {text}: {error}") from None


def _is_imported_as(file: Path) -> bool:
    """Whether to import the name of this file, or of its package, gives this very file."""
    name = file.parent.name if file.name == "__init__.py" else file.stem
    spec = name.isidentifier() and name != "__main__" and importlib.util.find_spec(name)
    return bool(spec and spec.origin and Path(spec.origin).resolve() == file.resolve())


def _check_neighbours(file: Path) -> None:
    """Refuse a file that would get a stranger when it imports a module from its own folder."""
    needed = [file]
    for each in needed:
        for node in ast.walk(ast.parse(each.read_bytes(), each)):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += [node.module] if isinstance(node, ast.ImportFrom) and node.module else []
            for top in {name.partition(".")[0] for name in names} - {"fishworld"}:
                for beside in (file.with_name(f"{top}.py"), file.with_name(top) / "__init__.py"):
                    if beside.is_file() and beside not in needed:
                        needed.append(beside)
    if taken := [each for each in needed[1:] if not _is_imported_as(each)]:
        raise BadValueError(
            f"{file} imports {taken[0]}, but another module has that name; rename one of them"
        )
