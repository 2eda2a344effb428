"""A page's tables are data, which only a renderer turns into text."""

import math

import pandas as pd

import bench
from bench.reports.parts import Table


def page_of(columns, formats=None):
    page = bench.Page("Title")
    page.table(columns, formats)
    return page


def markdown_cells(values, spec=None):
    rows = page_of({"x": values}, {"x": spec}).markdown().splitlines()[4:]
    return [row.strip("| ") for row in rows]


def test_when_a_table_is_added_then_its_numbers_can_be_read_back_unrounded():
    values = (1 / 3, None, bench.Page.Interval(0.1234567, 2), bench.Page.Marked(math.pi, "▲"))
    (table,) = page_of({"x": iter(values)}, {"x": ".1%"}).parts
    (column,) = table.columns
    assert (column.title, column.values, column.format) == ("x", values, ".1%")
    assert column.numbers == [1 / 3, 0.1234567, 2, math.pi]


def latex(table: Table) -> list[str]:
    alignment = "".join("r" if column.aligns_right else "l" for column in table.columns)
    rows = zip(*([column.title, *column.cells] for column in table.columns), strict=True)
    return [rf"\begin{{tabular}}{{{alignment}}}", *(" & ".join(row) + r" \\" for row in rows)]


def test_when_there_is_another_renderer_then_the_same_description_serves_it():
    (table,) = page_of({"model": ["a", "b"], "error": [1.26, math.nan]}, {"error": ".1f"}).parts
    assert latex(table) == [
        r"\begin{tabular}{lr}",
        r"model & error \\",
        r"a & 1.3 \\",
        r"b & n/a \\",
    ]


def test_when_a_cell_is_an_interval_then_both_ends_take_the_columns_format():
    ends = [(0.99, 1.0061), (math.nan, 1), (1, math.nan)]
    cells = markdown_cells([bench.Page.Interval(*each) for each in ends], ".3f")
    assert cells == ["0.990 to 1.006", "", ""]


def test_when_a_number_is_marked_then_the_mark_follows_it():
    cells = [bench.Page.Marked(0.98123, "▲"), bench.Page.Marked(1.0, "")]
    assert markdown_cells(cells) == ["0.9812 ▲", "1.0000"]
    assert "0.9812 ▲" in repr(page_of({"x": cells}))


def test_when_a_nullable_integer_is_missing_then_it_is_blank_and_the_rest_are_integers():
    assert markdown_cells(pd.Series([1, None, 2500], dtype="Int64")) == ["1", "", "2,500"]


def test_when_columns_may_be_left_out_then_a_narrow_terminal_names_them():
    page = bench.Page("Title")
    page.table({"model": ["a" * 30], "b" * 40: [1], "c" * 40: [2], "seconds": [3]}, whole=False)
    assert repr(page).endswith(f"The terminal is too narrow to show {'c' * 40} and seconds.")


def test_when_a_link_holds_a_control_character_then_no_renderer_passes_it_on():
    page = page_of({"x": [bench.Page.Link("a\x1b[2Jb", "b.md")]})
    assert "\x1b" not in repr(page) + page.markdown()
