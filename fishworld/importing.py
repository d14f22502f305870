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
    """Import the module that `text` names, as `package.module` or as a path that ends in `.py`."""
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
    """Whether importing this file by its name, or its package's name, would find this file."""
    name = file.parent.name if file.name == "__init__.py" else file.stem
    spec = name.isidentifier() and name != "__main__" and importlib.util.find_spec(name)
    return bool(spec and spec.origin and Path(spec.origin).resolve() == file.resolve())


def _check_neighbours(file: Path) -> None:
    """Refuse a file that imports a module from its own folder, if another module has that name."""
    needed = [file]
    for importer in needed:  # The list grows as more neighbours are found.
        for neighbour in _imported_neighbours(importer, file.parent):
            if neighbour in needed:
                continue
            if not _is_imported_as(neighbour):
                raise BadValueError(
                    f"{file} imports {neighbour}, but another module has that name; "
                    "rename one of them"
                )
            needed.append(neighbour)


def _imported_neighbours(file: Path, folder: Path) -> list[Path]:
    """The modules and packages in `folder` whose names a file imports."""
    modules: list[str] = []
    for node in ast.walk(ast.parse(file.read_bytes(), file)):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules.append(node.module)
    names = sorted({module.partition(".")[0] for module in modules} - {"fishworld"})
    candidates = [folder / f"{name}.py" for name in names]
    candidates += [folder / name / "__init__.py" for name in names]
    return [candidate for candidate in candidates if candidate.is_file()]
