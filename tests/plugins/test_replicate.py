"""The command, its inputs and its folder, and every study from end to end on made-up data."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer

import bench
from bench_replicate import boards, folder, inputs, replication
from bench_replicate.catalogue import MEMBERS, STUDIES, Effort, chosen
from bench_replicate.command import replicate_command
from support import cli, ohlcv, prices, registry, walk, write


def market(start, end, seed=0):
    dates = pd.bdate_range(start, end)
    y = walk(len(dates), seed)
    return pd.DataFrame({"date": dates, "close": y, **ohlcv(y, seed)})


def write_inputs(study):
    data = Path("private folder")
    data.mkdir()
    for seed, wanted in enumerate(study.inputs):
        frame = market(wanted.start or "2015-06-01", wanted.end, seed)
        if wanted.name == "GDP":
            dates = pd.date_range(wanted.start, wanted.end, freq="QS")
            frame = pd.DataFrame({"observation_date": dates, "GDP": walk(len(dates), 9)})
        if wanted.name == "panel":
            frame = pd.concat(
                market(wanted.start, wanted.end, number)[["date", "close"]].assign(ticker=name)
                for number, name in enumerate(MEMBERS)
            )
        frame.to_csv(data / f"my_{wanted.name}.csv", index=False)
    return data.resolve()


@pytest.mark.parametrize("study", STUDIES, ids=lambda study: study.name)
def test_when_a_study_runs_on_files_then_its_page_is_whole_and_names_no_folder(study):
    done = cli("replicate", study.name, "--quick", "--jobs", 1, "--dataset", write_inputs(study))
    assert done.returncode == 0, done.stderr
    (page,) = Path().rglob("report.md")
    assert page.parent == Path("results/runs/quick-replications", study.name)
    text = page.read_text(encoding="utf-8")
    assert re.findall(r"^## (.*)", text, re.MULTILINE)[:2] == ["Conclusion", "Side by side"]
    assert "barely trained" in text
    assert "private folder" not in text
    assert not re.search(r"\bnan\b", text)
    assert all(f"--dataset {each.name}=my_{each.name}.csv" in text for each in study.inputs)
    linked = {page.parent / name for name in re.findall(r"\]\((figures/.*?)\)", text)}
    assert len(linked) >= 2
    assert {path for path in Path("results").rglob("*") if path.is_file()} == {page, *linked}


def test_when_the_plugin_is_loaded_then_it_imports_no_pandas_and_offers_no_model():
    check = "import sys, bench_replicate; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
    assert "replicate" in [spec.name for spec in registry().commands]
    with pytest.raises(bench.InputError, match="price_net"):
        bench.member("price_net")


def test_when_a_member_is_asked_for_then_each_call_builds_a_new_model_with_its_arguments():
    factory = bench.member("window_mean(window=3)")
    assert factory().window == 3
    assert factory() is not factory()
    for text in ("all", "drift, naive", ""):
        with pytest.raises(bench.InputError):
            bench.member(text)


def test_when_the_study_is_unknown_then_the_message_lists_them():
    done = cli("replicate", "tesla", "--dataset", "x.csv")
    assert done.returncode == 2
    assert "tesla-sarima-lstm" in done.stderr


def test_when_no_dataset_is_given_then_every_input_names_a_live_source():
    sources = inputs.locate(STUDIES, [])
    assert (sources["GSPC"], sources["GDP"]) == ("yahoo:^GSPC", "fred:GDP")
    assert all(re.match("yahoo:|fred:", source) for source in sources.values())


def test_when_datasets_are_given_in_several_ways_then_a_named_one_wins_over_the_folder():
    for name in ("GSPC_old.csv", "GSPC_new.csv", "dexuseu.csv", "NOTDEXUSEU.csv"):
        write(f"data/{name}", "")
    given = ["data", "gspc=data/GSPC_new.csv", "IXIC=nasdaq", "elsewhere/fred-DEXJPUS.csv"]
    assert inputs.locate(chosen("ensembles"), given) == {
        "GSPC": "data/GSPC_new.csv",
        "IXIC": "nasdaq",
        "DEXUSEU": "data/dexuseu.csv",
        "DEXJPUS": "elsewhere/fred-DEXJPUS.csv",
    }


def test_when_a_file_has_an_equals_sign_in_its_name_then_it_is_still_a_file():
    write("a=b.csv", "")
    assert inputs.locate(chosen("tesla-sarima-lstm"), ["a=b.csv"]) == {"TSLA": "a=b.csv"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["GSPC=a.csv"], "No file is given for GDP"),
        (["data"], "GSPC could be data/GSPC_1.csv or data/GSPC_2.csv"),
        (["a.csv"], "Say which input a.csv is"),
        (["VIX=a.csv"], "No input is called 'VIX'"),
        (["GSPC=a.csv", "GSPC=b.csv"], "GSPC twice"),
        (["GSPC="], "names no data"),
        ([""], "names no data"),
    ],
)
def test_when_the_datasets_leave_an_input_ambiguous_then_nothing_is_guessed(given, message):
    write("data/GSPC_1.csv", ""), write("data/GSPC_2.csv", "")
    with pytest.raises(bench.InputError, match=message):
        inputs.locate(chosen("sp500-arima-rnn"), given)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda frame: frame[100:], "covers 2018-09-18 to 2023-05-05"),
        (lambda frame: frame[:-100], "covers 2018-05-07 to 2022-12"),
        (lambda frame: frame[::5], "needs daily rows"),
        (lambda frame: frame.assign(close=frame["close"] - 100), "must stay above 0"),
        (lambda frame: pd.concat(frame.assign(ticker=name) for name in "AB"), "holds 2"),
    ],
)
def test_when_a_file_is_not_the_studys_data_then_it_is_refused(spoil, message):
    spoil(market("2018-05-01", "2023-05-10")).to_csv("index.csv", index=False)
    with pytest.raises(bench.InputError, match=message):
        inputs.load(STUDIES[0].inputs[0], "index.csv")


def page_with(figure):
    page = bench.Page("Title")
    page.figure(figure, "Caption", lambda canvas: canvas.subplots().plot(np.arange(3)), 1)
    page.code("bench replicate ensembles")
    return page


def test_when_a_page_is_saved_again_then_its_old_figures_go_and_other_files_stay():
    write("out/notes.txt", "mine")
    for figure in ("old", "new"):
        folder.save(page_with(figure), Path("out"))
    names = {path.name for path in Path("out").rglob("*")}
    assert names == {"notes.txt", "report.md", "figures", "new.png"}


@pytest.mark.parametrize("mine", ["out", "out/report.md", "out/figures", "out/figures/new.png"])
def test_when_a_users_file_is_in_the_way_then_it_is_kept(mine):
    write(mine, "mine")
    with pytest.raises(bench.InputError):
        folder.save(page_with("new"), Path("out"))
    assert Path(mine).read_text() == "mine"


def test_when_a_model_does_not_finish_then_there_is_no_board_to_conclude_from():
    with pytest.raises(boards.ModelFailed, match="long net has the status 'skipped'"):
        boards.backtest({"long net": "linear(window=500)"}, prices(), Effort(jobs=1))


def test_when_one_study_of_all_fails_then_the_others_get_their_pages(monkeypatch, capsys):
    def replicate(study, *_):
        if study.name == "stocks-cnn":
            raise boards.ModelFailed("the net ended as failed")
        return replication.Report(page_with("one"), bench.Page(study.name))

    monkeypatch.setattr(inputs, "load_all", lambda *_: {})
    monkeypatch.setattr(replication, "replicate", replicate)
    given = {f"{each.name}=unread.csv" for study in STUDIES for each in study.inputs}
    with pytest.raises(typer.Exit) as ending:
        replicate_command("all", list(given), Path("out"))
    assert ending.value.exit_code == 1
    assert "no report was written for stocks-cnn" in capsys.readouterr().err
    written = {path.parent.name for path in Path("out").glob("*/report.md")}
    assert written == {study.name for study in STUDIES} - {"stocks-cnn"}
