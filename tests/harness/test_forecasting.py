import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import bench
from bench.cli import app
from faulty_plugin import Last
from support import FAULTY, panel, prices, walk, write

QUICK = {"jobs": 1, "metrics": "rel_rmse"}


def rows_of(table, model):
    return table[table["model"] == model]


def test_when_the_data_is_cut_at_a_cutoff_then_the_forecast_is_the_backtests():
    options = {"plugins": FAULTY, "refit": 1, "window": 50, "test_start": "2018-12-03", **QUICK}
    tested = bench.run("drift, dice", "sp500", **options).forecasts
    tested = tested[tested["cutoff"] == "2018-12-21"]
    outlook = bench.forecast("drift, dice", "sp500", end="2018-12-21", **options)
    ahead, tested = (t.set_index("model").sort_index() for t in (outlook.forecasts, tested))
    assert list(ahead["ds"]) == list(tested["ds"])
    ours = ahead[["y_hat", "low_95", "low_80", "high_80", "high_95"]]
    np.testing.assert_array_equal(ours, tested[["y_hat", "q0.025", "q0.1", "q0.9", "q0.975"]])


def test_when_models_give_other_parts_or_go_wrong_then_each_is_shown_as_it_is():
    class Chance(Last):
        def predict(self, history, task):
            return bench.Forecast(p_up=np.full(task.horizon, 0.6))

    class Banded(Last):
        def predict(self, history, task):
            return bench.Forecast(quantiles=np.tile(task.quantiles, (task.horizon, 1)))

    faults = ["fault('raise', 100)", "fault('nan')", "fault('decline')"]
    models = ["drift", Chance, Banded, *faults]
    outlook = bench.forecast(models, prices(), horizon=2, plugins=FAULTY, out="out", **QUICK)
    table, y = pd.read_csv("out/forecast.csv"), walk(100)
    assert set(table["model"]) == {"naive", "drift", "Chance", "Banded"}
    slope = (y[-1] - y[0]) / 99
    assert list(rows_of(table, "drift")["y_hat"]) == pytest.approx(y[-1] + slope * np.array([1, 2]))
    banded = rows_of(table, "Banded").iloc[0]
    assert list(banded["y_hat":"high_95"]) == [0.5, 0.025, 0.1, 0.9, 0.975]
    assert (banded["bands"], rows_of(table, "naive")["verdict"].iloc[0]) == ("own", "baseline")
    assert list(rows_of(table, "Chance").iloc[0]["y_hat":"bands"].dropna()) == [0.6]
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
    assert outlook.forecasts["low_95"].notna().all()
    assert "ended and new" in outlook.notes[-1]


def test_when_prices_are_adjusted_then_the_forecast_is_in_todays_units():
    frame = prices(adj_close=walk(100))
    frame.loc[:49, "close"] *= 7
    rows = rows_of(bench.forecast("window_mean(5)", frame, **QUICK).forecasts, "window_mean(5)")
    assert rows["y_hat"].item() == pytest.approx(walk(100)[-5:].mean())


def test_when_the_calendar_is_a_covariate_then_models_get_its_future():
    class Month(Last):
        def predict(self, history, task):
            return bench.Forecast(point=history.ahead.covariates["calendar_month"])

    options = {"resample": "month", "covariates": "calendar", "horizon": 2, **QUICK}
    rows = rows_of(bench.forecast(Month, "sp500", **options).forecasts, "Month")
    assert list(rows["ds"].astype(str)) == ["2019-01-31", "2019-02-28"]
    assert list(rows["y_hat"]) == [1, 2]


def test_when_there_are_too_few_errors_for_a_band_then_it_is_left_blank():
    table = bench.forecast("naive", prices(40), horizon=2, origins=1, **QUICK).forecasts
    # 37 and 36 errors from before the backtest, and one from it.
    assert (table["high_80"].notna().all(), table["high_95"].isna().all()) == (True, True)


def test_when_a_known_columns_future_is_not_known_then_it_is_refused():
    with pytest.raises(bench.InputError, match="promo after the data's end"):
        bench.forecast("drift", prices(promo=np.arange(100) % 2), known="promo")


def test_when_the_folder_holds_a_users_file_then_it_is_refused():
    write("out/forecast.csv", "mine")
    with pytest.raises(bench.InputError, match="no part of a forecast"):
        bench.forecast("drift", prices(), out="out")


@pytest.mark.usefixtures("blank_figures")
def test_when_the_command_runs_then_it_prints_the_table_and_saves_the_files():
    done = CliRunner().invoke(app, "forecast --dataset sp500 --origins 20 --exchange XTKS --jobs 1")
    (sheet,) = Path("results/runs").glob("*/forecast.csv")
    assert done.exit_code == 0
    assert all(text in done.stdout for text in ("2019-01-04", "2,506.85", "baseline", str(sheet)))
