"""Completes the forecasts from the data's last row, and puts them into a forecast table."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bench.backtest.adapter import joined
from bench.backtest.evaluated import EvaluatedSeries
from bench.backtest.forecast_table import forecast_table, quantiles_of
from bench.backtest.plan import Plan
from bench.backtest.results import Problem
from bench.core.contract import QUANTILES, Floats, Forecast, Rows
from bench.core.specs.tasks import TaskSpec
from bench.runs.assembly import ModelForecasts
from bench.runs.from_backtest import model_forecasts
from bench.workers.work import Work


def final_forecasts(backtest: Work, final: Work, task: TaskSpec) -> dict[str, ModelForecasts]:
    """Adapted to the task and with quantiles, as if the backtest had one more origin."""
    both = (*backtest.plan.tested, *final.plan.tested)
    names = np.repeat([each.series.name for each in both], [len(each.ends) for each in both])
    ends = np.concatenate([each.ends for each in both])
    rows = pd.Series(names).groupby(names).indices
    by_series = np.concatenate([rows[each.series.name] for each in final.plan.tested])
    evaluated = [
        EvaluatedSeries(each.series, ends[rows[each.series.name]], each.history.kind, False)
        for each in final.plan.tested
    ]
    lasts = np.cumsum([len(each.ends) for each in evaluated]) - 1
    supported = [_supported_levels(each.ends, final.plan.horizon) for each in evaluated]

    def completed(label: str, earlier: Forecast, given: ModelForecasts) -> ModelForecasts:
        if not given.by_seed:
            return given
        if given.by_seed[0].parts().keys() != earlier.parts().keys():
            problem = Problem("failed", "gave other parts of a forecast than in the backtest")
            return given.stopped_by(problem, label)
        whole = joined([earlier, given.by_seed[0]])[by_series]
        model = ModelForecasts([whole]).adapted(label, evaluated, task)
        if not model.by_seed:
            return model
        last, quantiles = model.by_seed[0][lasts], quantiles_of(model.by_seed[0], evaluated)
        if last.quantiles is None and quantiles is not None:
            last = replace(last, quantiles=quantiles[lasts] * supported)
        return ModelForecasts([last])

    tested, models = model_forecasts(backtest), model_forecasts(final)
    return {label: completed(label, tested[label].by_seed[0], models[label]) for label in models}


def _supported_levels(ends: Rows, horizon: int) -> Floats:
    """1 or NaN. Of n errors, the lowest is the quantile 1 / (n + 1). None lower is known."""
    steps = np.arange(1, horizon + 1)
    errors = np.maximum(ends[0] - steps, 0) + (ends[:-1, None] + steps <= ends[-1]).sum(axis=0)
    tails = np.minimum(QUANTILES, np.subtract(1, QUANTILES)).round(9)
    return np.where((errors[:, None] + 1) * tails >= 1, 1, np.nan)


def final_table(plan: Plan, models: Mapping[str, ModelForecasts]) -> pd.DataFrame:
    """As a run's forecast table. Each series gets an empty row for each step, so `y` is empty."""
    evaluated = []
    for each in plan.tested:
        dates = each.series.dates.append(each.history.ahead.dates)
        y = np.append(each.series.y, np.full(plan.horizon, np.nan))
        series = replace(each.series, dates=dates, y=y)
        evaluated.append(EvaluatedSeries(series, each.ends, each.history.kind, tradable=False))
    forecasts = {label: model.by_seed[0] for label, model in models.items() if model.by_seed}
    table = forecast_table(evaluated, plan.horizon, forecasts)
    if "p_up" not in table:
        table.insert(table.columns.get_loc("y_hat") + 1, "p_up", np.nan)
    return table
