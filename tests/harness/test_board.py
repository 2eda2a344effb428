import csv
import re
from io import StringIO
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from rich.console import Console

import bench
from bench.reports.markdown import escape
from support import FAULTY, panel, prices

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
HOSTILE = "=[red]x|<img src=x>![a](b)*$\\x1b\x1b[2J"


@pytest.fixture(scope="module")
def run():
    long_call = "residual(base=window_mean(window=5), corrector=seasonal_naive(season=3))"
    return bench.run(["drift", long_call, "fault('raise')"], "sp500", plugins=FAULTY)


def printed(run, width):
    buffer = StringIO()
    run.page().print(Console(file=buffer, width=width))
    return buffer.getvalue()


@pytest.mark.parametrize("width", [70, 80, 100, 200])
def test_the_board_fits_the_terminal_and_cuts_no_number(run, width):
    text = printed(run, width)
    assert max(map(len, text.splitlines())) <= min(width, 120)
    assert "…" not in text
    assert f"{run.scores['rel_rmse'][0]:.4f}" in text


def test_the_board_states_its_dates_and_its_failures(run):
    run.save("out")
    for text in (printed(run, 100), Path("out/leaderboard.md").read_text()):
        for fact in (
            "1999-01-04 to 2018-12-31",
            "2015-01-09 to 2018-12-28",
            "RuntimeError: no good",
        ):
            assert fact in " ".join(text.split())


def test_the_markdown_table_shows_the_scores(run):
    run.save("out")
    html = MARKDOWN.render(Path("out/leaderboard.md").read_text())
    main = html.partition("</table>")[0]
    rows = [re.findall(r"<t[dh][^>]*>(.*?)</t[dh]>", row) for row in main.split("<tr>")[1:]]
    assert [re.sub("</?strong>", "", row[1]) for row in rows[1:]] == list(run.scores["model"])
    shown = [float(row[rows[0].index("rmse")]) for row in rows[1:4]]
    assert shown == pytest.approx(list(run.scores["rmse"][:3]), abs=0.005)


@given(st.text("ab1 _*`[]()<>|&#!~$\\:@.-+=/w;", min_size=1).map(str.strip).filter(bool))
def test_escaped_text_renders_as_itself(text):
    for source in (f"- {escape(text)}", f"| x |\n|---|\n| {escape(text)} |"):
        inline = [token for token in MARKDOWN.parse(source) if token.type == "inline"][-1]
        assert {child.type for child in inline.children} == {"text"}
        assert "".join(child.content for child in inline.children) == text


def test_a_series_name_stays_text_everywhere():
    data = panel(**{HOSTILE: prices().assign(close=1.0), "B": prices()})
    run = bench.run("drift, fault('raise')", data, plugins=FAULTY, out="out")
    assert "[red]x" in repr(run)
    assert "\x1b" not in repr(run)
    html = MARKDOWN.render(Path("out/leaderboard.md").read_text())
    assert "=[red]x|&lt;img src=x&gt;![a](b)*$" in html
    with Path("out/scores.csv").open(newline="") as file:
        assert not [
            cell for row in csv.reader(file) for cell in row if cell.startswith(("=", "@", "+"))
        ]


def test_the_default_board_is_the_verdict_and_one_table(run):
    lines = [line for line in repr(run).splitlines() if line]
    assert lines[1].startswith("No model is significantly better than the random walk")
    assert sum(set(line) == {"─"} for line in lines) == 1


def test_the_saved_board_has_its_sections_in_order_and_its_figures(run):
    text = (run.save("out").folder / "leaderboard.md").read_text()
    headings = re.findall(r"^## (.*)", text, re.MULTILINE)
    assert headings[:4] == ["Figures", "Direction", "Prediction intervals", "Trading"]
    assert headings[-3:] == ["Not ranked", "Definitions", "Reproduce"]
    figures = re.findall(r"]\((figures/.*)\)", text)
    assert len(figures) == 4
    assert all(Path("out", figure).read_bytes().startswith(b"\x89PNG") for figure in figures)


def test_when_figures_are_left_out_then_so_is_their_heading(run):
    assert "Figures" not in repr(run.page())
    assert "Results in parts of the test" in repr(run.page())


def test_when_there_are_many_models_and_series_then_every_table_stays_small():
    data = panel(**{f"S{number}": prices(200, seed=number) for number in range(30)})
    run = bench.run([f"window_mean({size})" for size in range(2, 42)], data, horizon=2, jobs=1)
    rows = [line for line in run.page().markdown().splitlines() if line.startswith("|")]
    assert max(row.count(" | ") for row in rows) <= 12
    assert len(rows) < 12 * 44


class Hopeful:
    def fit(self, history, task):
        pass

    def predict(self, history, task):
        return bench.Forecast(p_up=np.full(task.horizon, 0.6))


def test_when_there_is_no_test_then_no_model_is_shown_as_the_same():
    text = repr(bench.run("window_mean", prices(), origins=10, jobs=1))
    assert re.search(r"window_mean +untested", text)
    assert "fitted once" in text


def test_when_a_model_gives_only_p_up_then_the_board_says_why_it_has_no_verdict():
    text = " ".join(repr(bench.run({"hope": Hopeful}, prices(300), jobs=1)).split())
    assert "hope untested" in text
    assert "hope gives no point forecast" in text


def test_when_a_table_has_a_passive_rival_then_that_is_its_first_row(run):
    tables = re.findall(r"^\| [-:| ]+ \|\n(.*)", run.page().markdown(), re.MULTILINE)
    assert sum("**always up**" in row for row in tables) == 1
    assert sum("**buy and hold**" in row for row in tables) == 2


def test_when_a_note_holds_a_command_then_that_is_code_and_no_markup():
    page = bench.Page("x")
    page.items(["Try `bench run --dataset 'a:*<b>*'` or `*this*`."])
    html = MARKDOWN.render(page.markdown())
    assert "Try <code>bench run --dataset 'a:*&lt;b&gt;*'</code> or `*this*`." in html


@pytest.mark.parametrize(("name", "limits"), [("advantage", "ylim"), ("relative-error", "xlim")])
def test_when_one_model_is_hopeless_then_the_others_set_the_scale(run, name, limits):
    assert run.scores["rel_rmse"].max() > 1.3
    figure = Figure()
    next(chart for chart in run.page().charts if chart.name == name).draw(figure)
    assert np.ptp(getattr(figure.axes[0], f"get_{limits}")()) < 0.05
