import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

import bench
from bench.cli import app
from bench.core.errors import DataWarning
from bench.runs.study_files import boards_of
from support import prices, write

SEVERAL = """
    models = "drift"
    horizon = 2
    test_start = 2018-06-01
    datasets = ["sp500", { dataset = "./prices.csv", horizon = 1, origins = 9 }]
    """


@pytest.mark.usefixtures("blank_figures")
def test_when_a_study_has_several_datasets_then_each_gets_a_board_on_its_own_terms():
    write("study/s.toml", SEVERAL)
    prices().to_csv("study/prices.csv", index=False)
    done = CliRunner().invoke(app, "run --study study/s.toml --seed 4 --jobs 1 --out boards")
    assert done.exit_code == 0, done.output
    index, own = (bench.load(f"boards/{name}").settings for name in ("sp500-h2", "prices"))
    assert (index.horizon, index.test_start.month, index.seed) == (2, 6, 4)
    assert (own.horizon, own.origins, own.seed, own.models) == (1, 9, 4, ("naive", "drift"))
    preview = CliRunner().invoke(app, "run --study study/s.toml --seed 4 --dry-run").stdout
    assert "0 fits to do, and 4 in the cache" in preview


def test_when_a_later_dataset_is_missing_then_nothing_is_fitted():
    with pytest.raises(bench.InputError, match=r"prices\.csv"):
        bench.run_study(write("s.toml", SEVERAL), out="boards")
    assert not Path("boards").exists()


def test_when_a_dataset_is_named_then_its_entry_or_else_the_shared_settings_apply():
    study = write("s.toml", SEVERAL)
    assert [board["horizon"] for board in boards_of(study, "prices.csv")] == [1]
    assert [board["horizon"] for board in boards_of(study, "vix")] == [2]
    with pytest.raises(bench.InputError, match="describes 2 boards"):
        bench.run(study=study)


def test_when_options_are_given_then_they_override_the_study():
    study = write("s.toml", 'models = "all"\ndataset = "ar1"\ntest_start = 2019-01-01\nhorizon = 2')
    settings = bench.run("naive", study=study, origins=7).settings
    assert (settings.origins, settings.test_start, settings.horizon) == (7, None, 2)
    assert settings.models == ("naive",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("horizn = 2", "Did you mean 'horizon'"),
        ("horizon = ", "not valid TOML"),
        (r'dataset = "C:\data\a.csv"', "backslash"),
        ("cost_bps = -1", ": cost_bps -1 is not valid"),
        ("horizon = true", "horizon cannot be true or false"),
        ("models = [1]", "models .* is not valid"),
        ("plugins = 1", "plugins 1 is not valid"),
        ("[protocol]\nhorizon = 2", r"remove the heading \[protocol\]"),
        ("datasets = []", "one `dataset`, or else"),
        ('dataset = "vix"\ndatasets = ["wti"]', "one `dataset`, or else"),
        ("[[datasets]]\nhorizon = 2", "entry 1 of `datasets`: `dataset` is missing"),
        ('datasets = ["vix", {dataset = "wti", step = 0}]', "entry 2 of `datasets`: step 0"),
    ],
)
def test_when_a_study_is_wrong_then_the_file_and_the_cause_are_named(text, message):
    with pytest.raises(bench.InputError, match=rf"s\.toml.*{message}"):
        bench.run(study=write("s.toml", text))


@pytest.mark.usefixtures("blank_figures")
def test_when_one_price_has_changed_then_the_rerun_says_so():
    frame = prices()
    frame.to_csv("prices.csv", index=False)
    bench.run("naive", "prices.csv", out="first")
    frame.loc[3, "close"] += 0.01
    frame.to_csv("prices.csv", index=False)
    with pytest.warns(DataWarning, match="data has changed"):
        done = CliRunner().invoke(app, "run --study first/study.toml --format json")
    assert any("does not reproduce" in note for note in json.loads(done.stdout)["notes"])
