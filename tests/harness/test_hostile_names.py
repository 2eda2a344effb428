"""Names from files and plugins stay text wherever they are shown, and steer no path."""

import csv
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, strategies as st
from markdown_it import MarkdownIt

import bench
from bench.core.folders import slug
from bench.runs.csv_files import read_saved_csv, write_csv
from support import panel, prices

MARKUP = "<img src=x> [link](x) | `a` $\\frac{$ [/red] \x1b[2J"
NAMES = ["=1+1", "@SUM(A1)", "../../up", MARKUP]


class Parrot:
    """Puts the names into a choice, and with `fails` into an error."""

    def __init__(self, name: str, fails: bool = False):
        self.chosen, self.fails = {name: "-1+1"}, fails

    def fit(self, history, task):
        if self.fails:
            raise ValueError(f"\n# {MARKUP}")

    def predict(self, history, task):
        return bench.Forecast(point=history.y[-1:] * 1.001)


def test_when_every_name_is_hostile_then_all_that_is_written_or_printed_holds_it_as_text():
    frame = panel(**{name: prices(120, seed) for seed, name in enumerate(NAMES)})
    frame["group"] = frame["unique_id"]
    frame.attrs["notes"] = [MARKUP]
    specs = [
        bench.DatasetSpec(f"../../{MARKUP}", lambda: frame),
        bench.MetricSpec("one", lambda outcome: 1.0, summary=MARKUP),
        bench.ModelSpec("parrot", Parrot),
    ]
    models = [f"parrot({MARKUP!r})", "parrot('=A1')", "parrot('a', True)"]
    arguments = {"models": models, "dataset": specs[0].name, "plugins": specs, "jobs": 1}
    outlook = bench.forecast(**arguments, out="a/b/forecast")
    bench.publish(outlook.backtest, results="a/b/results")
    assert list(outlook.models["status"]) == ["ok", "ok", "ok", "failed"]
    assert bench.check_published("a/b/results") == []

    files = [path for path in Path().rglob("*") if path.is_file()]
    assert {path.parts[:3] for path in files} == {("a", "b", "forecast"), ("a", "b", "results")}
    assert sum(path.suffix == ".png" for path in files) >= 4  # broken TeX would have raised
    for page in (path for path in files if path.suffix == ".md"):
        html = MarkdownIt().enable("table").render(page.read_text())
        assert "&lt;img src=x&gt; [link](x) | `a` $" in html, page
        assert [tag for tag in ("<img src=x", 'href="x"', "\x1b") if tag in html] == []
        assert html.count("<h1>") == 1
    for sheet in (path for path in files if path.suffix == ".csv"):
        cells = pd.Series([c for row in csv.reader(sheet.read_text().split("\n")) for c in row])
        texts = cells[pd.to_numeric(cells, errors="coerce").isna()]
        assert not texts.str.match(r"\s*[-=+@]").any(), sheet
    for page in (outlook.page(), outlook.backtest.page()):
        assert ("[/red]" in repr(page), "\x1b" in repr(page)) == (True, False)


@given(st.lists(st.text("=+-@' \t\n\r\",;a", min_size=1), min_size=1, max_size=5))
def test_when_any_text_is_written_to_a_sheet_then_it_is_no_formula_and_reads_back(names):
    write_csv(pd.DataFrame({"model": names, "score": 1.5}), Path("sheet.csv"))
    for delimiter in ",;":
        with Path("sheet.csv").open(newline="") as file:
            cells = [cell for row in csv.reader(file, delimiter=delimiter) for cell in row]
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)
    assert list(read_saved_csv(Path("sheet.csv"))["model"]) == names


@given(st.text() | st.sampled_from(["..", "/etc", "~", "-rf", "語" * 300]))
def test_when_any_text_names_a_folder_then_that_is_one_visible_folder(text):
    name = slug(text, "data")
    assert Path(name).parts == (name,)
    assert name[0].isalnum()
    assert len(name.encode()) <= 200


@pytest.mark.parametrize("name", ["../up", "a b", "=a"])
def test_when_a_plugin_gives_a_command_such_a_name_then_it_is_refused(name):
    with pytest.raises(bench.InputError, match="name must be"):
        bench.CommandSpec(name, print)
