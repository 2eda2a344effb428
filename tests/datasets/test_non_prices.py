"""Codes, signs, zeros and listed splits never count as errors, gains or losses."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

import bench
from support import by_model, dataset, days, panel, plan, prices, walk

SCORES = ["model", "verdict", "rel_rmse", "accuracy", "sharpe", "late_sharpe", "coverage_80"]


def frame(header, values):
    return pd.DataFrame({"ds": days(len(values)), header: values})


def target_of(header, values, **options):
    return dataset(frame(header, values), target=header, **options).series[0].y


@pytest.mark.parametrize("code", [-99.99, -999, -9999.99, -999999, np.float32(-99.99), -66])
def test_a_missing_value_code_is_missing_and_counted(code):
    returns = np.random.default_rng(0).normal(1, 6, 360)
    coded = np.where(np.arange(360) < 120, code, returns)
    data = dataset(frame("Soda", coded).assign(beer=coded[::-1]), target="Soda")
    assert list(data.series[0].y) == list(returns[120:])
    assert np.isnan(data.series[0].covariates["beer"]).sum() == 120
    assert "soda (120 rows) and beer (120 rows) count as missing" in data.notes[0]


@pytest.mark.parametrize("header", ["PRC", "Close", "Acme"])
def test_a_minus_sign_that_marks_a_midpoint_is_not_a_price_move(header):
    y = walk(600)
    marked = np.where(np.random.default_rng(0).random(600) < 0.02, -y, y)
    found, clean = (
        bench.run("drift", frame(header, v), target=header, jobs=1) for v in (marked, y)
    )
    pd.testing.assert_frame_equal(found.scores[SCORES], clean.scores[SCORES])
    assert "bid-ask midpoint" in found.record.notes[0]


def test_crsps_price_may_be_a_midpoint_throughout():
    assert list(target_of("PRC", -walk(60))) == list(walk(60))


@pytest.mark.parametrize("header", ["Close", "Acme"])
def test_a_zero_among_positive_prices_counts_as_missing(header):
    y, zeros = walk(400), [0, 350, 351, 380, 399]
    broken = frame(header, np.where(np.isin(np.arange(400), zeros), 0, y))
    found, clean = (bench.run("window_mean", each, jobs=1) for each in (broken, broken.drop(zeros)))
    pd.testing.assert_frame_equal(found.scores[SCORES], clean.scores[SCORES])
    assert "(5 rows) count as missing" in found.record.notes[0]
    assert len(target_of(header, broken[header], kind="level")) == 400


@given(
    st.integers(0, 10**6),
    st.sampled_from(["spread", "trend", "returns", "counts", "rate", "policy", "signs"]),
)
def test_real_zeros_and_negative_values_are_kept(seed, sort):
    generator = np.random.default_rng(seed)
    steps = generator.integers(-9, 10, 300).astype(float)
    values = {
        "spread": steps.cumsum(),
        "trend": generator.normal(0.5, 1, 300).cumsum(),
        "returns": steps / 100,
        "counts": generator.poisson(2, 300).astype(float),
        "rate": np.maximum(50 + steps.cumsum(), 0) / 100,
        "policy": np.maximum(2 + np.trunc(steps / 9).cumsum(), 0) / 4,
        "signs": np.sign(steps + 0.5),
    }[sort]
    assert list(target_of("x", values)) == list(values)


def test_oil_keeps_its_negative_close():
    oil = np.concatenate([walk(100) / 5, [-37.63, 10.01], walk(100) / 7])
    assert list(target_of("Close", oil)) == list(oil)


def split_at(y, row, ratio, header="Close"):
    after = np.arange(len(y)) >= row
    splits = np.where(np.arange(len(y)) == row, ratio, 1)
    return frame(header, y / np.where(after, ratio, 1)).assign(split=splits)


@pytest.mark.parametrize("header", ["Close", "Acme"])
@pytest.mark.parametrize(
    ("ratio", "options"),
    [
        (7, {}),
        (0.1, {"horizon": 5}),
        (1.5, {"step": 5}),
        (2, {"resample": "W", "aggregate": "mean"}),
    ],
)
def test_a_listed_split_is_neither_an_error_nor_a_loss(header, ratio, options):
    found, clean = (
        bench.run(
            "drift, window_mean", split_at(walk(600), 552, each, name), target=name, **options
        )
        for each, name in ((ratio, header), (1, "Close"))
    )
    columns = [*SCORES, "mape"]
    pd.testing.assert_frame_equal(found.scores[columns], clean.scores[columns])
    assert found.record.findings.warnings == []


def test_forecasts_are_per_share_as_it_was_at_the_cutoff_and_no_later_split_moves_them():
    raw = split_at(walk(100), 90, 7)
    table = bench.run("drift", raw, origins=20).forecasts.query("model == 'drift'")
    assert list(table["y_cutoff"]) == pytest.approx(list(raw["Close"][79:99]))
    assert table.set_index("ds")["y"][days(100)[90]] == pytest.approx(7 * raw["Close"][90])
    before = bench.run("drift", raw[:90], origins=10).forecasts.query("model == 'drift'")
    assert list(table["y_hat"][:10]) == list(before["y_hat"])
    assert list(bench.inspect(raw).frame["close"]) == pytest.approx(list(raw["Close"]))


def test_beside_an_adjusted_close_a_listed_split_does_not_move_the_raw_bars():
    raw = split_at(walk(100), 50, 4).assign(
        adj_close=walk(100) / 4, high=lambda t: t["Close"] * 1.01
    )
    (tested,) = plan(raw).tested
    assert list(tested.history.covariates["high"]) == pytest.approx(list(walk(100) * 1.01))
    assert list(bench.inspect(raw).frame["high"]) == list(raw["high"])


def test_a_split_on_a_row_without_a_price_counts_and_an_adjusted_price_is_left_alone():
    raw = split_at(walk(100), 50, 4)
    adjusted = raw.assign(Close=walk(100) / 4)
    raw.loc[50, "Close"] = np.nan
    one, other = dataset(panel(a=raw, b=adjusted)).series
    assert list(one.y) == pytest.approx(list(np.delete(walk(100), 50)))
    assert list(other.y) == list(adjusted["Close"])


@pytest.mark.parametrize("header", ["Close", "Acme", "y"])
@pytest.mark.parametrize("factor", [0.25, 1.36], ids=["a split", "two stocks stacked"])
def test_a_jump_is_found_under_any_header(header, factor):
    y = walk(400) * np.where(np.arange(400) >= 370, factor, 1)
    flaws = dataset(frame(header, y)).flaws
    assert list(zip(flaws["flaw"], flaws["ds"], strict=True)) == [("jump", days(400)[370])]


def test_when_a_stationary_series_has_one_sign_then_up_means_above_the_cutoff():
    variance = np.exp(np.random.default_rng(0).normal(-9, 0.5, 600))
    run = bench.run("drift", frame("rv5", variance))
    rows = run.forecasts.query("model == 'historical_mean'")
    right = (rows["y"] > rows["y_cutoff"]) == (rows["y_hat"] > rows["y_cutoff"])
    accuracy = by_model(run)["accuracy"]
    assert (accuracy["naive"], accuracy["historical_mean"]) == (0.5, pytest.approx(right.mean()))


def test_variances_under_tickers_are_not_prices():
    variances = np.exp(np.random.default_rng(0).normal(-9, 0.5, (100, 2)))
    assert not dataset(pd.DataFrame(variances, days(100), ["SPX", "FTSE"])).tradable


def test_a_test_that_starts_with_a_year_has_no_column_for_the_year_before():
    run = bench.run("drift", prices(800), test_start="2021-01-01")
    assert set(run.breakdowns.query("by == 'year'")["part"]) == {"2021", "2022", "2023"}


def test_apples_raw_close_scores_as_its_split_adjusted_one(real_data):
    file = real_data / "market/wiki/AAPL.csv"
    raw, adjusted = (
        by_model(bench.run("window_mean", file, target=target, test_start="2014-01-01"))
        for target in ("Close", "Adj. Close")
    )
    assert list(raw["rel_rmse"]) == pytest.approx(list(adjusted["rel_rmse"]), rel=0.01)
