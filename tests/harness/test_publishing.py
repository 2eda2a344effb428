import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import bench
from bench.cli import app
from bench.commands.publish.index import standings
from bench.commands.publish.privacy import without_paths
from support import by_model, prices, write

pytestmark = pytest.mark.usefixtures("blank_figures")


@cache
def run(models="drift, window_mean", **options):
    return bench.run(models, "ar1", origins=150, refit="never", jobs=1, no_cache=True, **options)


def contents(folder="results"):
    return {str(path): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def edit(file, old, new):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new))


def test_when_a_run_is_published_then_its_board_is_there_and_its_prices_are_not():
    saved = run().save("run")
    assert bench.publish("run") == [Path("results/ar1/leaderboard.md")]
    assert {Path(name).suffix for name in contents()} == {".md", ".csv", ".png", ".toml", ".json"}
    for name in ("scores.csv", "leaderboard.md"):
        assert Path("results/ar1", name).read_text() == (saved.folder / name).read_text()
    assert "[ar1](ar1/leaderboard.md)" in Path("results/README.md").read_text()
    with pytest.raises(bench.InputError, match="holds no forecasts"):
        bench.load("results/ar1")


def test_when_results_move_and_figures_are_redrawn_then_the_check_still_passes():
    bench.publish(run())
    shutil.move("results", "elsewhere")
    Path("elsewhere/ar1/figures/advantage.png").write_bytes(b"other fonts")
    before = contents("elsewhere")
    assert bench.check_published("elsewhere") == []
    bench.publish(results="elsewhere")
    assert contents("elsewhere") == before


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda: edit("results/ar1/leaderboard.md", "worse", "better"), "does not match its"),
        (lambda: edit("results/ar1/scores.csv", "worse", "better"), "does not match its"),
        (lambda: edit("results/ar1/scores.csv", "verdict", "other"), "damaged"),
        (lambda: edit("results/README.md", "drift", "mine"), "does not match the boards"),
        (lambda: Path("results/ar1/figures/advantage.png").unlink(), "is missing"),
        (lambda: write("results/ar1/forecasts.parquet", ""), "not part of a published board"),
        (lambda: write("results/copied/leaderboard.md", ""), "did not write"),
    ],
)
def test_when_anything_is_changed_by_hand_then_the_check_fails(spoil, fault):
    bench.publish(run())
    spoil()
    done = CliRunner().invoke(app, ["publish", "--check"])
    assert (done.exit_code, fault in done.stdout) == (1, True)


def test_when_a_run_names_local_files_then_no_folder_of_them_is_published():
    folder = Path("Jo Doe", "private").resolve()
    source = """
        import bench

        class Reads:
            def __init__(self, file): self.file = file
            def fit(self, history, task): open(self.file)

        @bench.hookimpl
        def bench_models(): return [bench.ModelSpec("reads", Reads)]
        """
    plugin = write(folder / "mine.py", source)
    prices(120).to_csv(folder / "prices.csv", index=False)
    prices(120, seed=1).to_csv(folder / "other.csv", index=False)
    options = {"plugins": plugin, "covariates": f"{folder / 'other.csv'} lag=1", "jobs": 1}
    bench.run(f"reads('{folder / 'w.bin'}')", folder / "prices.csv", out="run", **options)
    bench.publish("run")
    published = b"".join(contents().values()).decode()
    assert [word for word in ("Doe", "private", str(Path.cwd())) if word in published] == []
    assert all(name in published for name in ("w.bin", "./mine.py", "./prices.csv", "./other.csv"))
    assert bench.check_published() == []


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("cannot open /home/jo/a.csv now", "cannot open a.csv now"),
        (r"'C:\Users\Jo Doe\a.csv'", "'a.csv'"),
        ("~/data/a.csv", "a.csv"),
        ("%d/%m/%Y, 24/7, EUR/USD, a / b and https://example.org/a/b", None),
    ],
)
def test_when_text_holds_a_path_then_only_its_folders_go(text, left):
    assert without_paths(text) == (left or text)


@pytest.mark.parametrize(
    ("options", "setting"), [({"seed": 1}, "--seed"), ({"end": "2018-12-31"}, "fin")]
)
def test_when_runs_of_one_name_are_not_comparable_then_nothing_is_written(options, setting):
    other = run("seasonal_naive", **options)
    with pytest.raises(bench.InputError, match=f"cannot be ranked together.*{setting}"):
        bench.publish(run(), other)
    assert not Path("results").exists()
    bench.publish(run())
    before = contents()
    with pytest.raises(bench.InputError, match=f"cannot be ranked together.*{setting}"):
        bench.publish(other)
    assert contents() == before
    bench.publish(other, replace=True)
    assert "drift" not in Path("results/README.md").read_text()


def test_when_runs_are_published_together_then_they_score_as_one_run_does():
    bench.publish(run(), run("seasonal_naive"))
    merged = pd.read_csv("results/ar1/scores.csv")
    whole = run("drift, window_mean, seasonal_naive").scores
    numbers = ["model", "rel_rmse", "p_value", "mcs_p", "mase"]
    pd.testing.assert_frame_equal(merged[numbers], whole[numbers], check_dtype=False)


def test_when_one_label_has_two_sets_of_forecasts_then_they_are_not_merged():
    shifted = replace(run(), forecasts=run().forecasts.eval("y_hat = y_hat + 1"))
    with pytest.raises(bench.InputError, match="has different forecasts"):
        bench.publish(run(), shifted)


def test_when_a_run_brings_a_new_model_then_it_is_added_and_none_is_lost():
    bench.publish(run())
    scores = Path("results/ar1/scores.csv").read_text()
    (page,) = bench.publish(run("seasonal_naive"))
    assert page == Path("results/ar1/added/seasonal_naive/leaderboard.md")
    assert Path("results/ar1/scores.csv").read_text() == scores
    relative = by_model(run("seasonal_naive")).loc["seasonal_naive", "rel_rmse"]
    for file in ("results/ar1/leaderboard.md", "results/README.md"):
        assert f"{relative:.4f}" in Path(file).read_text()
    assert bench.check_published() == []
    bench.publish(run("drift, window_mean, seasonal_naive"))
    assert not Path("results/ar1/added").exists()
    with pytest.raises(bench.InputError, match="has all of this run's models, and also"):
        bench.publish(run())


def test_when_a_model_lacks_a_board_then_it_has_no_rank_and_nothing_is_made_up():
    errors = pd.DataFrame({"a": [1, 0.5, 0.1], "b": [1, 1.28, None]}, ["naive", "one", "two"])
    table = standings(errors)
    assert list(table.index) == ["one", "naive", "two"]
    assert list(table["skill"]) == pytest.approx([0.2, 0, 0.9])
    assert list(table["win_rate"]) == pytest.approx([1 / 3, 1 / 3, 1])
    assert list(table["rank"].fillna(0)) == [1, 2, 0]


def test_when_a_board_has_another_baseline_then_the_index_still_compares_with_naive():
    bench.publish(bench.report(run(), baseline="window_mean"))
    relative = by_model(run()).loc["window_mean", "rel_rmse"]
    rows = Path("results/README.md").read_text().splitlines()
    assert {"| **naive** | 1.0000 |", f"| window_mean | {relative:.4f} |"} <= set(rows)


def test_when_the_index_is_built_then_it_says_who_is_missing_and_lists_replications():
    write("results/replications/paper/report.md", "# A \\*starred\\* study\n")
    bench.publish(run())
    bench.publish(run("seasonal_naive"), name="other")
    index = Path("results/README.md").read_text()
    assert "**drift and window_mean:** not run on other." in index
    assert "[A \\*starred\\* study](replications/paper/report.md)" in index
    assert bench.check_published() == []


@pytest.mark.parametrize("name", ["../up", "/root", "a/b", ".", "runs", "README.md", "x" * 300])
def test_when_a_name_is_not_plain_then_it_is_refused(name):
    with pytest.raises(bench.InputError, match="--name"):
        bench.publish(run(), name=name)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("own", ["results/README.md", "results/ar1/notes.txt"])
def test_when_a_users_file_is_in_the_way_then_it_is_kept(own):
    write(own, "mine")
    with pytest.raises(bench.InputError, match="Move it"):
        bench.publish(run(), replace=True)
    assert contents() == {own: b"mine"}
