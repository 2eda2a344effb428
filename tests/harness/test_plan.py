import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

import bench
from bench.commands.run import prepare
from bench.reports.progress import watch_progress
from support import FAULTY, by_model, days, panel, plan, prices, walk


def cutoffs(tested):
    return list(tested.series.dates[tested.ends - 1])


def test_when_closes_span_a_holiday_then_no_day_is_invented():
    run = bench.run("drift", "sp500", start="2018-05-29", end="2018-07-10")
    assert run.record.data.rows == 30
    drift = run.forecasts.query("model == 'drift'")
    assert list(drift["ds"].dt.strftime("%m-%d")) == [
        "07-02",
        "07-03",
        "07-05",
        "07-06",
        "07-09",
        "07-10",
    ]
    assert run.forecasts.notna().all().all()
    assert by_model(run).loc["drift", ["rmse", "mase", "rel_rmse"]].notna().all()


def test_when_the_exchange_was_shut_then_step_one_is_its_next_day():
    run = bench.run("naive", "sp500", end="2012-11-02", origins=5, horizon=2)
    sandy = run.forecasts[run.forecasts["cutoff"] == "2012-10-26"]
    assert list(sandy["ds"].astype(str)) == ["2012-10-31", "2012-11-01"]


def test_when_bars_are_intraday_then_the_step_after_the_close_is_the_next_open():
    bars = [
        pd.date_range(f"2021-03-0{day} 09:30", f"2021-03-0{day} 16:00", freq="30min")
        for day in (1, 2)
    ]
    run = bench.run(
        "naive", pd.DataFrame({"ds": bars[0].append(bars[1]), "y": walk(28)}), origins=20
    )
    at_close = run.forecasts[run.forecasts["cutoff"] == "2021-03-01 16:00"]
    assert list(at_close["ds"]) == [pd.Timestamp("2021-03-02 09:30")]
    assert run.settings.season == 14


def test_when_ten_origins_refit_every_four_then_three_fits_each_seeing_the_newest_row():
    run = bench.run("reports", prices(50), plugins=FAULTY, origins=10, refit=4, horizon=2)
    seen = run.forecasts.query("model == 'reports'")["y_hat"].to_numpy().reshape(10, 2)
    assert by_model(run).loc["reports", "fits"] == 3
    assert list(seen[:, 0]) == [39] * 4 + [43] * 4 + [47] * 2
    assert list(seen[:, 1]) == list(range(39, 49))


@pytest.mark.parametrize("every", [1, 5])  # origin by origin, and through the fast path
def test_when_a_model_is_updated_then_each_segment_sees_only_its_own_rows(every):
    options = {"origins": 20, "refit": 12, "update": every, "horizon": 3, "jobs": 1}
    run = bench.run("updated, drift", prices(62), plugins=FAULTY, **options)
    seen = run.forecasts.query("model == 'updated'")["y_hat"].to_numpy().reshape(20, 3)
    assert seen.tolist() == [
        [fit, fit + (rows - fit) // every * every, rows]
        for fit, last in ((40, 52), (52, 60))
        for rows in range(fit, last)
    ]
    estimated, in_reach = np.loadtxt("reach").T
    assert (in_reach - estimated).max() == every - 1
    assert by_model(run).loc["updated", "fits"] == 2
    assert (
        "These models cannot update, and change only at a refit: naive and drift."
        in run.record.notes
    )


@pytest.mark.parametrize(("update", "notes"), [(4, 0), (5, 1)])
def test_when_no_update_falls_between_two_fits_then_the_board_says_so(update, notes):
    assert len(plan(prices(), refit=5, update=update).notes) == notes


def test_when_a_model_is_pooled_then_it_fits_once_a_refit_and_sees_no_later_date():
    whole = prices(60)
    tickers = {f"T{number}": prices(60, seed=number) for number in range(18)}
    ragged = panel(**tickers, early=whole[:45], late=whole[28:])
    options = {"origins": 20, "refit": 5, "update": 3, "horizon": 2, "jobs": 1}
    run = bench.run("pooled, pooled(pool='series')", ragged, plugins=FAULTY, **options)
    assert by_model(run).loc["pooled", "fits"] == 4
    assert by_model(run).loc["pooled(pool='series')", "fits"] == 18 * 4 + 2 + 2
    seen = run.forecasts.query("model == 'pooled' and unique_id == 'T7'")["y_hat"].to_numpy()
    assert list(seen[0::2]) == [19] * 10 + [20] * 10  # `late` joins once it has 19 rows
    assert list(seen[1::2]) == [0, 1, 2, 0, 1] * 4


@pytest.mark.parametrize(
    ("options", "is_advised"),
    [({"refit": 1}, True), ({"refit": 1, "origins": 5}, False), ({"update": 1}, False)],
)
def test_when_refits_will_be_slow_then_update_is_suggested(options, is_advised, capsys):
    job = prepare("arima", "sp500", {}, (), options, no_cache=True, refresh=False)
    with watch_progress(job.data, job.work, shown=True):
        assert ("--update 1 in place of --refit 1" in capsys.readouterr().err) == is_advised


def test_when_a_window_is_set_then_history_grows_from_its_start_until_the_next_fit():
    frame = pd.DataFrame({"ds": days(50), "y": np.arange(50.0)})
    run = bench.run("reports", frame, plugins=FAULTY, origins=6, refit=3, horizon=3, window=10)
    seen = run.forecasts.query("model == 'reports'")["y_hat"].to_numpy().reshape(6, 3)
    assert seen.tolist() == [[10, rows, first] for first in (32, 35) for rows in (10, 11, 12)]


@pytest.mark.parametrize(
    ("rows", "options", "origins", "refit"),
    [
        (30, {}, 6, 250),
        (6000, {}, 1000, 250),
        (1000, {"step": 5}, 40, 50),
        (100, {"refit": "never"}, 20, None),
        (4, {}, 1, 250),
    ],
)
def test_defaults(rows, options, origins, refit):
    made = plan(prices(rows), **options)
    assert (made.origins, made.refit) == (origins, refit)


@pytest.mark.parametrize(
    ("frequency", "season", "refit"),
    [
        ("B", 5, 250),
        ("D", 7, 365),
        ("W-FRI", 52, 52),
        ("ME", 12, 12),
        ("QS", 4, 4),
        ("YS", 1, 1),
        ("h", 24, 8760),
    ],
)
def test_season_and_refit_follow_the_frequency(frequency, season, refit):
    dates = pd.date_range("1800-01-01", periods=400, freq=frequency)
    made = plan(pd.DataFrame({"ds": dates, "y": walk(400)}))
    assert (made.season, made.refit) == (season, refit)


def test_when_test_start_is_a_weekend_then_the_first_target_is_the_monday():
    (tested,) = plan(prices(60), test_start="2020-03-07", horizon=3, step=2).tested
    assert [str(day.date()) for day in cutoffs(tested)] == [
        f"2020-03-{n:02}" for n in (6, 10, 12, 16, 18)
    ]


@given(
    rows=st.integers(30, 120),
    horizon=st.integers(1, 8),
    step=st.integers(1, 4),
    origins=st.integers(1, 5),
    refit=st.integers(1, 6),
)
def test_origins_are_the_last_ones_that_have_a_whole_horizon(rows, horizon, step, origins, refit):
    (tested,) = plan(prices(rows), horizon=horizon, step=step, origins=origins, refit=refit).tested
    expected = sorted(rows - horizon - step * back for back in range(origins))
    assert [list(span.ends) for span in tested.spans] == [
        expected[first : first + refit] for first in range(0, origins, refit)
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"origins": 49}, "at most 48"),
        ({"horizon": 49}, "needs at least 51"),
        ({"test_start": "2020-01-02"}, "from 2020-01-03 to 2020-03-10"),
        ({"test_start": "2021-01-01"}, "from 2020-01-03 to 2020-03-10"),
        ({"start": "2022-01-01"}, "runs from 2020-01-01 to 2020-03-10"),
    ],
)
def test_when_the_data_cannot_hold_the_test_then_the_limit_is_named(options, message):
    with pytest.raises(bench.InputError, match=message):
        plan(prices(50), **options)


def test_when_a_panel_is_ragged_then_cutoffs_are_shared_and_a_series_joins_at_a_refit():
    whole = prices(700)
    ragged = panel(full=whole, early=whole[:650], late=whole[380:], newborn=whole[690:])
    made = plan(ragged, origins=100, refit=25)
    early, full, late = map(cutoffs, made.tested)
    assert full == list(whole["ds"][599:699])
    assert early == full[:50]
    assert late == full[50:]  # 245 rows at the second refit, 270 at the third
    assert "newborn" in made.notes[0]


def test_when_a_series_lacks_a_cutoff_date_then_it_has_no_origin_there():
    whole = prices(100)
    full, gappy = plan(panel(a=whole, b=whole.drop(index=95)), origins=10).tested
    assert set(cutoffs(full)) - set(cutoffs(gappy)) == {whole["ds"][95]}


def test_kind_comes_from_the_column_or_else_from_the_training_rows():
    def kind(column, values, **options):
        return (
            plan(pd.DataFrame({"ds": days(500), column: values}), **options).tested[0].history.kind
        )

    returns = np.diff(np.log(walk(501)))
    assert kind("Adj Close", walk(500)) == "price"
    assert kind("y", walk(500)) == "level"
    assert kind("y", returns) == "stationary"
    assert kind("y", np.concatenate([returns[:400], walk(100)])) == "stationary"
    assert kind("y", walk(500), kind="price") == "price"


def test_when_a_run_is_past_the_limit_then_it_is_refused_before_any_fit():
    frame = pd.DataFrame({"ds": pd.date_range("2020", periods=30_000, freq="min"), "y": 1.0})
    with pytest.raises(bench.InputError, match="the limit is 50,000,000"):
        bench.run("drift", frame, origins=15_000, horizon=10_000)


def test_when_the_spacing_changes_after_the_first_cutoff_then_season_and_refit_stay():
    months = pd.date_range("2000-01-01", periods=60, freq="MS")
    dates = months.append(pd.bdate_range("2005-01-01", periods=300))
    made = plan(pd.DataFrame({"ds": dates, "y": range(360)}), test_start="2005-01-01")
    assert (made.season, made.refit) == (12, 12)
