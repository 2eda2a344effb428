from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench
from support import by_model, days, prices, walk

ROWS = 700


def holding(run):
    return run.record.findings.references["buy and hold"]


def by_hand(annual):
    """Buy-and-hold's Sharpe ratio over the last 400 rows, from the rate at each cutoff."""
    per_year = 399 / ((days(ROWS)[-2] - days(ROWS)[-401]).days / 365.25)
    excess = pd.Series(walk(ROWS)).pct_change()[-400:] - ((1 + annual) ** (1 / per_year) - 1)
    return excess.mean() / excess.std() * np.sqrt(per_year)


def run_with(risk_free, data=None, **options):
    data = prices(ROWS) if data is None else data
    return bench.run("drift", data, origins=400, cost_bps=0, risk_free=risk_free, **options)


@pytest.mark.parametrize(
    ("given", "rate"), [(None, 0), (0.05, 0.05), ("4,5 %", 0.045), ("45%", 0.45)]
)
def test_sharpe_ratios_are_in_excess_of_the_rate_which_cash_earns_and_the_board_states(given, rate):
    run = run_with(given)
    assert holding(run)["sharpe"] == pytest.approx(by_hand(rate))
    naive = by_model(run).loc["naive"]
    assert naive["annual_return"] == pytest.approx(rate)
    assert np.isnan(naive["sharpe"])
    assert f"risk-free rate of {rate:.2%} a year" in " ".join(repr(run).split())


def test_a_short_position_earns_interest_too():
    falling = prices(ROWS, close=100 * 0.9999 ** np.arange(ROWS))
    zero, paid = (by_model(run_with(r, falling, strategy="long_short")) for r in (0, 0.05))
    growth = (1 + paid["annual_return"]["drift"]) / (1 + zero["annual_return"]["drift"])
    assert growth == pytest.approx(1.05**2, rel=1e-3)  # on the capital and on the proceeds


ANNUAL = np.linspace(0.01, 0.05, ROWS)


@pytest.mark.parametrize(
    ("header", "values", "options"),
    [
        ("DTB3", ANNUAL * 100, ""),
        ("RF", ((1 + ANNUAL) ** (1 / 261) - 1) * 100, ""),
        ("bills", ANNUAL, " unit=annual_fraction"),
    ],
)
def test_a_dataset_gives_the_rate_at_each_cutoff(header, values, options):
    pd.DataFrame({"date": days(ROWS), header: values}).to_csv("rates.csv", index=False)
    run = run_with(f"rates.csv{options}")
    assert holding(run)["sharpe"] == pytest.approx(by_hand(ANNUAL[-401:-1]), abs=1e-3)
    assert run.record.findings.risk_free == pytest.approx(ANNUAL[-401:-1].mean(), rel=0.005)


def test_a_saved_run_keeps_its_rates_and_can_take_others(blank_figures):
    prices(ROWS).to_csv("acme.csv", index=False)
    pd.DataFrame({"date": days(ROWS), "DTB3": ANNUAL * 100}).to_csv("rates.csv", index=False)
    run = run_with("rates.csv", "acme.csv", out="out/run")
    assert 'risk_free = "../../rates.csv"' in Path("out/run/study.toml").read_text()
    assert holding(bench.run(study="out/run/study.toml")) == holding(run)
    bench.publish(run)
    assert 'risk_free = "./rates.csv"' in Path("results/acme/study.toml").read_text()
    Path("rates.csv").unlink()
    assert holding(bench.report("out/run", rank_by="mae")) == holding(run)
    other = bench.report("out/run", risk_free="2.5%", out="other")
    assert holding(other)["sharpe"] == pytest.approx(by_hand(0.025))
    assert bench.load("other").settings.risk_free == "2.5%"
    with pytest.raises(bench.InputError, match="risk-free rate"):
        bench.publish(other)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (5, "as in 5%"),
        ("0.25", "as in 0.25%"),
        ("bills", "neither a file nor a dataset"),
        ("sp500", "interest rates, not prices"),
        ("fractions.csv", "unit=annual_fraction"),
        ("fractions.csv unit=bps", "no unit 'bps'"),
        ("short.csv", "has rates from 2020-01-01 to 2020-05-19"),
    ],
)
def test_a_rate_that_could_be_misread_is_refused_before_any_fit(given, message):
    pd.DataFrame({"date": days(ROWS), "bills": ANNUAL}).to_csv("fractions.csv", index=False)
    pd.DataFrame({"date": days(100), "bills": 4.0}).to_csv("short.csv", index=False)
    with pytest.raises(bench.InputError, match=message):
        run_with(given, dry_run=True)
