"""Tables as text, HTML, LaTeX and pandas. Users' names stay text in all of them."""

import xml.etree.ElementTree as ET

import pytest

from fishworld.evaluation.results import Estimate
from fishworld.evaluation.tables import Table

NAME = r"[a_b] <i>&$\x{50%}$"
TABLE = Table.of(
    {
        NAME: {"alone": Estimate(12.3456, 0.5, 9), "crowd": Estimate(-3, 0.25, 9).bounded(True)},
        "sweep": {"alone": Estimate(7, 1, 9)},
    },
    title="<b>",
)


def test_text_has_aligned_columns():
    assert repr(Table.of({"a": Estimate(1, 0.5, 9), "long": 20})).splitlines() == [
        "policy         mean",
        "a       1.00 ± 0.50",
        "long             20",
    ]


def test_html_holds_names_as_text():
    page = ET.fromstring(TABLE._repr_html_())
    assert page.find("caption").text == "<b>"
    assert [[cell.text for cell in row] for row in page.iter("tr")] == [
        ["policy", "alone", "crowd"],
        [NAME, "12.35 ± 0.50", "≥ -3.00 ± 0.25"],
        ["sweep", "7.0 ± 1.0", None],
    ]


def test_latex_holds_names_as_text():
    assert TABLE.to_latex().splitlines()[4] == (
        r"{[}a\_b] \textless{}i\textgreater{}\&\$\textbackslash{}x\{50\%\}\$"
        r" & $12.35 \pm 0.50$ & $\geq -3.00 \pm 0.25$ \\"
    )


def test_pandas_gets_unrounded_numbers_and_the_bounds():
    pytest.importorskip("pandas")
    frame = TABLE.to_pandas()
    assert frame.loc[NAME].to_dict() == {
        "alone": 12.3456,
        "alone stderr": 0.5,
        "crowd": -3,
        "crowd stderr": 0.25,
        "crowd relation": "≥",
    }
    assert frame["crowd"].isna().tolist() == [False, True]
    repeated = Table("", ["policy", "x", "x"], [["a", 1, 2], ["a", 3, 4]])
    assert repeated.to_pandas().to_numpy().tolist() == [[1, 2], [3, 4]]


def test_a_short_row_is_refused():
    with pytest.raises(ValueError, match="header has 2 columns"):
        Table("", ["policy", "score"], [["a"]])
