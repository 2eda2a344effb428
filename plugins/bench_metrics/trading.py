"""Metrics of trading on the forecasts, after costs."""

from collections.abc import Callable
from functools import partial

import numpy as np

import bench
from bench_metrics.ratio import ratio


def annual_return(portfolio: bench.Portfolio) -> float:
    years = len(portfolio.returns) / portfolio.periods_per_year
    return float(portfolio.wealth()[-1] ** (1 / years) - 1)


def _sharpe_per_period(returns: bench.Floats) -> float:
    return ratio(returns.mean(), returns.std(ddof=1)) if np.ptp(returns) > 0 else np.nan


def sharpe(portfolio: bench.Portfolio) -> float:
    excess = portfolio.returns - portfolio.cash
    return _sharpe_per_period(excess) * float(np.sqrt(portfolio.periods_per_year))


def sharpe_se(portfolio: bench.Portfolio) -> float:
    """The Sharpe ratio's standard error, by the delta method.

    It assumes independent returns, which may have any skew and kurtosis.
    """
    returns = portfolio.returns - portfolio.cash
    value, standard = _sharpe_per_period(returns), (returns - returns.mean()) / returns.std()
    influence = standard - value * (standard**2 - 1) / 2
    return float(influence.std() * np.sqrt(portfolio.periods_per_year / len(returns)))


def max_drawdown(portfolio: bench.Portfolio) -> float:
    wealth = portfolio.wealth()
    return float((1 - wealth / np.maximum.accumulate(wealth)).max())


def turnover(portfolio: bench.Portfolio) -> float:
    return float(portfolio.traded.mean() * portfolio.periods_per_year)


def _late(compute: Callable[[bench.Portfolio], float], portfolio: bench.Portfolio) -> float:
    return compute(portfolio.late) if portfolio.late else np.nan


def specs() -> list[bench.MetricSpec]:
    spec = partial(bench.MetricSpec, topic="money", needs=("direction",))
    offered = [
        (annual_return, True, ".1%", "Compound return in a year, after costs."),
        (
            sharpe,
            True,
            ".2f",
            "Annualised mean return above cash, divided by its standard deviation.",
        ),
        (sharpe_se, False, ".2f", "The Sharpe ratio's standard error."),
        (max_drawdown, False, ".1%", "The deepest fall from an earlier peak."),
        (turnover, False, ",.1f", "How many times the capital is bought or sold in a year."),
    ]
    prompt = [
        spec(f.__name__, f, higher, style=style, summary=summary, headline=f is sharpe)
        for f, higher, style, summary in offered
    ]
    late = [
        spec(
            f"late_{f.__name__}",
            partial(_late, f),
            higher,
            style=style,
            summary=f"{f.__name__} when trading one row after the cutoff.",
            headline=False,
        )
        for f, higher, style, _ in offered[:-1]
    ]
    return prompt + late
