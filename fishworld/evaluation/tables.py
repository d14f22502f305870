"""Tables of results, as plain text, as HTML in a notebook, for pandas, and as LaTeX for a paper."""

import dataclasses
import html
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from fishworld.checks import import_extra
from fishworld.errors import BadTypeError, BadValueError
from fishworld.evaluation.results import Estimate, Result

_IN_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, these two would be read as options of the line break before it.
        "[": "{[}",
        "*": "{*}",
        "\n": " ",
        "\r": " ",
        "±": r"$\pm$",
        "≥": r"$\geq$",
        "≤": r"$\leq$",
        "≈": r"$\approx$",
    }
)
_FORMULA_IN_LATEX = str.maketrans({"±": r"\pm", "≥": r"\geq", "≤": r"\leq", "≈": r"\approx"})


@dataclasses.dataclass(frozen=True, repr=False)
class Table:
    """Rows of results. It prints as text, shows as HTML in a notebook, and converts for papers.

    A cell is an estimate, a result, a number, a text, or None if it is empty. The first cell of
    a row is its label. Text is never taken for HTML or LaTeX.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def __post_init__(self) -> None:
        for row in self.rows:
            if len(row) != len(self.header):
                raise BadValueError(
                    f"the header has {len(self.header)} columns, but this row has {len(row)}: "
                    f"{row!r:.80}"
                )

    @classmethod
    def of(cls, results: Mapping[Any, Any], title: str = "", label: str = "policy") -> "Table":
        """A table from `{row: result}`, or from `{row: {column: result}}`.

        `label` is the heading of the first column, which holds the rows' names.
        """
        if not isinstance(results, Mapping):
            raise BadTypeError(f"a table is made from a dictionary of results, not {results!r:.80}")
        by_row = {
            name: cells if isinstance(cells, Mapping) else {"mean": cells}
            for name, cells in results.items()
        }
        columns = list(dict.fromkeys(column for cells in by_row.values() for column in cells))
        rows = [[name, *map(cells.get, columns)] for name, cells in by_row.items()]
        return cls(title, [label, *map(str, columns)], rows)

    def __repr__(self) -> str:
        texts = [[_as_text(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
        lines = [self.title] if self.title else []
        for label, *cells in texts:
            padded = [label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]
            lines.append("  ".join(padded).rstrip())
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        def html_row(tag: str, row: Sequence[object]) -> str:
            label, *others = (html.escape(_as_text(cell)) for cell in row)
            cells = "".join(f"<{tag}>{text}</{tag}>" for text in others)
            return f'<tr><th style="text-align: left">{label}</th>{cells}</tr>'

        lines = [
            # These classes stop a notebook from typesetting a name with dollar signs as a formula.
            '<table class="tex2jax_ignore mathjax_ignore">',
            f"<caption>{html.escape(self.title)}</caption>",
            f"<thead>{html_row('th', self.header)}</thead>",
            "<tbody>",
            *(html_row("td", row) for row in self.rows),
            "</tbody>",
            "</table>",
        ]
        return "\n".join(lines)

    def to_latex(self) -> str:
        """A `tabular` environment, with each estimate as mean ± error. It needs no package."""

        def latex_row(row: Sequence[object]) -> str:
            return " & ".join(map(_as_latex, row)) + r" \\"

        alignment = "l" + "r" * (len(self.header) - 1)
        lines = [
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\hline",
            latex_row(self.header),
            r"\hline",
            *map(latex_row, self.rows),
            r"\hline",
            r"\end{tabular}",
        ]
        return "\n".join(lines)

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame` of unrounded numbers, whose index is the first column.

        A column of estimates named "x" becomes "x", with their means, and "x stderr". If any of
        them is only a bound, then "x relation" says which: it holds =, ≥, ≤ or ≈.
        """
        pandas = import_extra("pandas", "tables")
        index = pandas.Index([row[0] for row in self.rows], name=self.header[0])
        columns = []
        for number, name in enumerate(self.header[1:], start=1):
            cells = [row[number] for row in self.rows]
            for suffix, values in _numeric_columns(cells).items():
                columns.append(pandas.Series(values, index, name=name + suffix))
        return pandas.concat(columns, axis=1) if columns else pandas.DataFrame(index=index)


class Tabular(ABC):
    """A result that has a table. It shows as that table in a notebook, and converts as it does."""

    @abstractmethod
    def table(self) -> Table:
        """The main figures, as a table."""

    def to_pandas(self) -> Any:
        """Its table as a `pandas.DataFrame`."""
        return self.table().to_pandas()

    def to_latex(self) -> str:
        """Its table as a LaTeX `tabular`."""
        return self.table().to_latex()

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()


def _as_text(cell: object) -> str:
    if cell is None:
        return ""
    return f"{cell:.6g}" if isinstance(cell, float) else str(cell)


def _as_latex(cell: object) -> str:
    if isinstance(cell, Estimate | Result):
        return f"${str(cell).translate(_FORMULA_IN_LATEX)}$"
    return _as_text(cell).translate(_IN_LATEX)


def _numeric_columns(cells: Sequence[object]) -> dict[str, list[object]]:
    """The columns that pandas gets for one of ours, by what is added to its name."""
    figures = [cell.figure if isinstance(cell, Estimate | Result) else None for cell in cells]
    pairs = zip(figures, cells, strict=True)
    columns = {"": [figure.mean if figure else cell for figure, cell in pairs]}
    if any(figures):
        columns[" stderr"] = [figure.stderr if figure else None for figure in figures]
    if any(figure and figure.relation != "=" for figure in figures):
        columns[" relation"] = [figure.relation if figure else None for figure in figures]
    return columns
