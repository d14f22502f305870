"""What would differ on Windows, and `ruff` cannot see."""

import ast
from pathlib import Path

ROOT = Path(__file__).parent.parent
FOLDERS = ("benchmarks", "examples", "fishworld", "scripts", "tests")
PLACE_OF_ENCODING = {"read_text": 0, "write_text": 1}


def calls_without_encoding(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            is_named = any(keyword.arg == "encoding" for keyword in node.keywords)
            if len(node.args) == PLACE_OF_ENCODING.get(node.func.attr) and not is_named:
                yield node


def test_text_is_never_read_or_written_in_the_systems_encoding():
    assert len(list(calls_without_encoding("a.write_text(b.read_text(), 'utf-8')"))) == 1
    assert not [
        f"{path.relative_to(ROOT)}:{call.lineno}"
        for folder in FOLDERS
        for path in (ROOT / folder).rglob("*.py")
        for call in calls_without_encoding(path.read_bytes())
    ]
