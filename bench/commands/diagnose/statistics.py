"""The numbers of a diagnosis. Their names are those of the JSON."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bench.backtest.results import Problem
from bench.commands.diagnose.autocorrelation import Correlogram, LjungBox, correlogram, ljung_box
from bench.commands.diagnose.covariate_tests import Comparison, compare, covariate_names
from bench.commands.diagnose.fitting import Fitted
from bench.commands.diagnose.orders import Order, suggest_orders
from bench.commands.diagnose.seasons import Seasonality, seasonality
from bench.commands.diagnose.stationarity import Statistic, adf, is_stationary, kpss
from bench.commands.diagnose.subject import Form, Subject, changes_of, standardised
from bench.core.contract import Floats, Kind, date_text
from bench.toolkit.nonlinearity import Nonlinearity, nonlinearity_test

NONLINEARITY_LAGS = 2
_LAGS = (1, 10, 20)


@dataclass(frozen=True, eq=False, kw_only=True)
class Sample:
    """What is asked of any run of values. A test that they do not allow is None or left out."""

    rows: int
    mean: float
    deviation: float
    skewness: float
    excess_kurtosis: float
    ljung_box: tuple[LjungBox, ...]
    white_noise_p_value: float | None  # the smallest robust p-value, times the number of tests
    volatility_clustering: Statistic | None  # Ljung-Box on the distances from the mean
    nonlinearity: Nonlinearity | None
    correlogram: Correlogram | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Tested(Sample):
    """One form of the series."""

    adf: Statistic | None
    kpss: Statistic | None
    stationary: bool | None  # None unless both tests agree


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    label: str
    status: str  # ok, skipped, failed or timeout
    reason: str = ""
    chosen: Mapping[str, Any] = field(default_factory=dict)
    facts: Mapping[str, Any] = field(default_factory=dict)
    tables: Mapping[str, Mapping[str, Sequence[Any] | Floats]] = field(default_factory=dict)
    curves: Mapping[str, Mapping[str, Sequence[float] | Floats]] = field(default_factory=dict)
    estimated: int = 0
    scale: float = 1.0  # the model saw the target multiplied by this
    residuals: Sample | None = None  # in sample, one step ahead
    rmse: float | None = None
    naive_rmse: float | None = None  # on the same rows


@dataclass(frozen=True, eq=False, kw_only=True)
class Findings:
    dataset: str
    series: str
    target: str
    kind: Kind
    frequency: str
    season: int
    rows: int
    first_date: str
    last_date: str
    levels: Tested
    differences: Tested
    log_returns: Tested | None
    studied: Form  # the form that the readings go by
    seasonality: Seasonality | None
    covariates: tuple[Comparison, ...]
    orders: tuple[Order, ...]
    model: Fit | None
    notes: tuple[str, ...]

    def form(self, name: Form) -> Tested:
        tested: Tested = getattr(self, name)
        return tested


def find(subject: Subject, model: Fit | None, seed: int) -> Findings:
    levels = _tested(subject.y, subject.season, seed)
    differences = _tested(changes_of(subject.y), subject.season, seed)
    log_returns = _tested(subject.changes, subject.season, seed) if subject.logged else None
    needed = _differences_needed(subject, levels, log_returns or differences)
    seasons = seasonality(subject, subject.changes if needed else subject.y)
    comparisons = (compare(subject, name) for name in covariate_names(subject))
    return Findings(
        dataset=subject.dataset.name,
        series=subject.series.name,
        target=subject.dataset.target,
        kind=subject.kind,
        frequency=subject.frequency.name,
        season=subject.season,
        rows=len(subject.y),
        first_date=date_text(subject.dates[0]),
        last_date=date_text(subject.dates[-1]),
        levels=levels,
        differences=differences,
        log_returns=log_returns,
        studied=subject.change_form if needed else "levels",
        seasonality=seasons,
        covariates=tuple(filter(None, comparisons)),
        orders=suggest_orders(subject, needed, seasons),
        model=model,
        notes=subject.dataset.notes,
    )


def _differences_needed(subject: Subject, levels: Tested, changes: Tested) -> int:
    """A price is always differenced: one random walk in twenty passes for stationary."""
    if subject.kind == "stationary" or not levels.deviation:
        return 0
    if subject.kind != "price" and levels.stationary:
        return 0
    return 2 if changes.stationary is False else 1


def describe_fit(
    label: str, outcome: Fitted | Problem, subject: Subject, seed: int
) -> tuple[Fit, Floats | None]:
    """With the residuals, which belong to the subject's last rows."""
    if isinstance(outcome, Problem):
        return Fit(label=label, status=outcome.status, reason=outcome.reason), None
    fit = Fit(
        label=label,
        status="ok",
        chosen=outcome.chosen,
        scale=outcome.scale,
        **vars(outcome.details),
    )
    if outcome.points is None:
        return fit, None
    rows, estimated = len(outcome.points), outcome.details.estimated
    residuals = subject.y[-rows:] - outcome.points / outcome.scale
    # The test loses a degree of freedom for each coefficient, so it needs more lags than those.
    lags = _LAGS if estimated < 5 else (estimated + 10, estimated + 20)
    sample = _sample(residuals, subject.season, seed, lags, estimated)
    rmse, naive = (_rms(errors) for errors in (residuals, np.diff(subject.y)[-rows:]))
    return replace(fit, residuals=sample, rmse=rmse, naive_rmse=naive), residuals


def _rms(values: Floats) -> float:
    largest = float(np.abs(values).max())
    return largest and largest * math.sqrt(np.mean((values / largest) ** 2))


def _tested(values: Floats, season: int, seed: int) -> Tested:
    unit_root, wandering = adf(values), kpss(values)
    return Tested(
        **vars(_sample(values, season, seed)),
        adf=unit_root,
        kpss=wandering,
        stationary=is_stationary(unit_root, wandering),
    )


def _sample(
    values: Floats, season: int, seed: int, lags: Sequence[int] = _LAGS, estimated: int = 0
) -> Sample:
    scaled = standardised(values)
    varies = bool(scaled.any())
    sizes = ljung_box(np.abs(scaled).round(12), _LAGS[:2])
    clustering = [Statistic(each.statistic, each.p_value, each.lags) for each in sizes]
    tests = ljung_box(values, lags, estimated)
    least = min((test.robust_p_value for test in tests), default=1.0)
    nonlinearity = nonlinearity_test(scaled, NONLINEARITY_LAGS, seed)
    return Sample(
        rows=len(values),
        mean=float(values.mean()),
        deviation=_rms(values - values.mean()) if varies else 0.0,
        skewness=float(np.mean(scaled**3)) if varies else math.nan,
        excess_kurtosis=float(np.mean(scaled**4)) - 3 if varies else math.nan,
        ljung_box=tests,
        white_noise_p_value=min(1.0, least * len(tests)) if tests else None,
        volatility_clustering=clustering[-1] if clustering else None,
        nonlinearity=nonlinearity if nonlinearity.degrees_of_freedom else None,
        correlogram=correlogram(values, season) if len(values) > 5 else None,
    )
