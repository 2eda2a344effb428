import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import bench
from bench.cli import app
from bench.core.contract import QUANTILES
from faulty_plugin import Last
from support import FAULTY, by_model, panel, prices, walk, write

QUICK = {"jobs": 1, "metrics": "rel_rmse"}


def rows_of(table, model):
    return table[table["model"] == model]


def test_when_the_data_is_cut_at_a_cutoff_then_the_forecast_is_the_backtests():
    options = {"plugins": FAULTY, "refit": 1, "window": 50, "test_start": "2018-12-03", **QUICK}
    tested = bench.run("drift, dice", "sp500", **options).forecasts
    tested = tested[tested["cutoff"] == "2018-12-21"]
    outlook = bench.forecast("drift, dice", "sp500", end="2018-12-21", **options)
    ahead, tested = (t.set_index("model").sort_index() for t in (outlook.forecasts, tested))
    assert list(ahead.columns.difference(tested.columns)) == ["bands", "p_up", "verdict"]
    pd.testing.assert_frame_equal(ahead[tested.columns], tested.assign(y=np.nan))


def test_when_the_task_is_direction_then_the_chance_of_a_rise_is_the_backtests():
    options = {"task": "direction", "refit": 1, "test_start": "2020-04-20", "jobs": 1}
    tested = bench.run("drift", prices(), **options).forecasts
    tested = tested[tested["cutoff"] == "2020-05-12"]
    ahead = bench.forecast("drift", prices(), end="2020-05-12", **options).forecasts
    chances = [each.set_index("model")["p_up"].sort_index() for each in (ahead, tested)]
    pd.testing.assert_series_equal(*chances)


def test_when_models_give_other_parts_or_go_wrong_then_each_is_shown_as_it_is():
    class Chance(Last):
        def predict(self, history, task):
            return bench.Forecast(p_up=np.full(task.horizon, 0.6))

    class Quantiles(Last):
        def predict(self, history, task):
            return bench.Forecast(quantiles=np.tile(task.quantiles, (task.horizon, 1)))

    faults = ["fault('raise', 100)", "fault('nan')", "fault('decline')"]
    models = ["drift", Chance, Quantiles, *faults]
    outlook = bench.forecast(models, prices(), horizon=2, plugins=FAULTY, out="out", **QUICK)
    table, y = pd.read_csv("out/forecast.csv"), walk(100)
    assert set(table["model"]) == {"naive", "drift", "Chance", "Quantiles"}
    slope = (y[-1] - y[0]) / 99
    assert list(rows_of(table, "drift")["y_hat"]) == pytest.approx(y[-1] + slope * np.array([1, 2]))
    own = rows_of(table, "Quantiles").iloc[0]
    assert list(own["y_hat":"q0.975"].dropna()) == [0.5, *QUANTILES]
    assert (own["bands"], rows_of(table, "naive")["verdict"].iloc[0]) == ("own", "baseline")
    assert list(rows_of(table, "Chance").iloc[0]["y_hat":"bands"].dropna()) == [0.6, "price"]
    statuses = outlook.models.set_index("model")["status"]
    assert (list(statuses[faults]), outlook.ok) == (["failed", "failed", "skipped"], False)
    assert "at cutoff 2020-05-19: RuntimeError" in Path("out/forecast.md").read_text()
    assert faults[0] in json.loads(Path("out/forecast.json").read_text())["errors"]
    assert Path("out/figures/forecast.png").stat().st_size > 10_000


def test_when_a_panel_is_ragged_then_one_pooled_fit_forecasts_the_series_that_go_on():
    class Counts(Last):
        def fit_panel(self, histories, task):
            self.rows = sum(len(history.y) for history in histories)

        def predict(self, history, task):
            return bench.Forecast(point=[self.rows])

    late = prices(45, 3, start=prices()["ds"][55])
    frames = panel(a=prices(), ended=prices(90, 1), late=late, new=prices().tail(3))
    outlook = bench.forecast(Counts, frames, **QUICK)
    rows = rows_of(outlook.forecasts, "Counts")
    assert rows.set_index("unique_id")["y_hat"].to_dict() == {"a": 235, "late": 235}
    assert outlook.forecasts["q0.025"].notna().all()
    assert "ended and new" in outlook.notes[-1]


def test_when_prices_are_adjusted_then_the_forecast_is_in_todays_units():
    frame = prices(adj_close=walk(100))
    frame.loc[:49, "close"] *= 7
    rows = rows_of(bench.forecast("window_mean(5)", frame, **QUICK).forecasts, "window_mean(5)")
    assert rows["y_hat"].item() == pytest.approx(walk(100)[-5:].mean())


def test_when_a_raw_price_has_split_then_the_forecast_and_its_chart_are_in_todays_shares():
    today = prices(split=1.0)
    raw = today.copy()
    raw.loc[:89, "close"] *= 7
    raw.loc[90, "split"] = 7
    split, plain = (bench.forecast("drift", each, horizon=2, **QUICK) for each in (raw, today))
    pd.testing.assert_frame_equal(split.forecasts, plain.forecasts)
    np.testing.assert_allclose(split.recent["data"], walk(100)[-40:])


@pytest.mark.usefixtures("blank_figures")
@pytest.mark.parametrize("is_first_format", [False, True])
def test_when_a_saved_forecast_is_scored_later_then_its_intervals_are_those_it_gave(
    is_first_format,
):
    class Quantiles(Last):
        def predict(self, history, task):
            return bench.Forecast(quantiles=np.tile(history.y[-1] + np.array(QUANTILES), (3, 1)))

    data = panel(**{"+1": prices(), "B": prices(seed=1)})
    saved = bench.forecast(
        Quantiles, data, end="2020-05-01", horizon=3, out="out", **QUICK
    ).forecasts
    if is_first_format:
        bounds = {"q0.025": "low_95", "q0.1": "low_80", "q0.9": "high_80", "q0.975": "high_95"}
        first = ["model", "unique_id", "cutoff", "ds", "step", "y_cutoff", "y_hat", *bounds]
        table = pd.read_csv("out/forecast.csv")[[*first, "p_up", "bands", "verdict"]]
        table.rename(columns=bounds).to_csv("out/forecast.csv", index=False)
    run = bench.score("out/forecast.csv", data)
    columns = ["model", "unique_id", "ds", "y_hat", "q0.025", "q0.1", "q0.9", "q0.975"]
    pd.testing.assert_frame_equal(run.forecasts[columns], saved[columns], rtol=1e-12)
    assert run.record.metadata.own_intervals == ["Quantiles"]
    assert by_model(run).loc["Quantiles", "width_80"] == pytest.approx(0.8)


@pytest.mark.parametrize("split", [1, 4])
def test_when_a_vendor_has_restated_its_adjusted_prices_then_an_old_forecast_is_restated(split):
    then = prices(90, adj_close=walk(90))
    saved = bench.forecast("drift", then, horizon=3, **QUICK).forecasts
    now = prices(split=0.0)
    now["close"] /= split
    now["adj_close"] = now["close"] * np.where(now.index < 97, 0.98, 1)
    now.loc[95, "split"] = split
    scored = bench.score(saved, now).forecasts
    np.testing.assert_allclose(scored["y_hat"], saved["y_hat"] * 0.98 / split)
    with pytest.raises(bench.InputError, match="y_cutoff that differs"):
        bench.score(saved, prices(seed=1, adj_close=walk(100, 1)))


def test_when_an_unforeseen_holiday_falls_on_a_step_then_the_others_are_scored_on_their_dates():
    saved = bench.forecast("drift", prices(90), horizon=3, **QUICK).forecasts
    run = bench.score(saved, prices().drop(91))
    kept = saved[saved["step"] != 2]
    np.testing.assert_array_equal(run.forecasts[["ds", "y_hat"]], kept[["ds", "y_hat"]])
    assert all(text in repr(run) for text in ("Left out 2 forecasts", "step is not used for 2"))


def test_when_a_holiday_moves_a_weeks_row_then_its_forecast_is_scored_on_that_row():
    weeks = prices(ds=pd.date_range("2020-01-03", periods=100, freq="W-FRI"))
    saved = bench.forecast("drift", weeks[:90], horizon=2, **QUICK).forecasts
    weeks.loc[90, "ds"] -= pd.Timedelta(days=1)
    assert list(rows_of(bench.score(saved, weeks).forecasts, "drift")["y"]) == [*walk(100)[90:92]]


def test_when_the_calendar_is_a_covariate_then_models_get_its_future():
    class Month(Last):
        def predict(self, history, task):
            return bench.Forecast(point=history.ahead.covariates["calendar_month"])

    options = {"resample": "month", "covariates": "calendar", "horizon": 2, **QUICK}
    rows = rows_of(bench.forecast(Month, "sp500", **options).forecasts, "Month")
    assert list(rows["ds"].astype(str)) == ["2019-01-31", "2019-02-28"]
    assert list(rows["y_hat"]) == [1, 2]


def test_when_there_are_too_few_errors_for_an_interval_then_it_is_left_blank():
    table = bench.forecast("naive", prices(40), horizon=2, origins=1, **QUICK).forecasts
    # 37 and 36 errors from before the backtest, and one from it.
    assert (table["q0.9"].notna().all(), table["q0.975"].isna().all()) == (True, True)


def test_when_a_known_columns_future_is_not_known_then_it_is_refused():
    with pytest.raises(bench.InputError, match="promo after the data's end"):
        bench.forecast("drift", prices(promo=np.arange(100) % 2), known="promo")


def test_when_the_folder_holds_a_users_file_then_it_is_refused():
    write("out/forecast.csv", "mine")
    with pytest.raises(bench.InputError, match="not part of a forecast"):
        bench.forecast("drift", prices(), out="out")


@pytest.mark.usefixtures("blank_figures")
def test_when_the_command_runs_then_it_prints_the_table_and_saves_the_files():
    done = CliRunner().invoke(app, "forecast --dataset sp500 --origins 20 --exchange XTKS --jobs 1")
    (table,) = Path("results/runs").glob("*/forecast.csv")
    assert done.exit_code == 0
    assert all(text in done.stdout for text in ("2019-01-04", "2,506.85", "baseline", str(table)))
