"""The forecast table of the steps past the data's end."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bench.backtest.evaluated import EvaluatedSeries
from bench.backtest.forecast_table import forecast_table, joined_series, quantiles_of
from bench.backtest.plan import Plan, Tested
from bench.backtest.results import Problem
from bench.core.contract import QUANTILES, Floats, Forecast
from bench.core.specs.tasks import TaskSpec
from bench.runs.assembly import ModelForecasts


class FinalOrigins:
    """Treats each series' last row as one more origin of the backtest, whose errors it needs."""

    def __init__(self, backtest: Plan, final: Plan, task: TaskSpec) -> None:
        self._final, self._task = final, task
        names = np.concatenate(
            [[t.series.name] * len(t.ends) for t in (*backtest.tested, *final.tested)]
        )
        ends = np.concatenate([t.ends for t in (*backtest.tested, *final.tested)])
        rows = pd.Series(names).groupby(names).indices
        self._rows = np.concatenate([rows[t.series.name] for t in final.tested])
        self._evaluated = [
            EvaluatedSeries(t.series, ends[rows[t.series.name]], t.history.kind, False)
            for t in final.tested
        ]
        self._lasts = np.cumsum([len(each.ends) for each in self._evaluated]) - 1

    def completed(
        self, label: str, earlier: ModelForecasts, final: ModelForecasts
    ) -> ModelForecasts:
        """The final forecast, adapted to the task and with quantiles."""
        if not final.by_seed:
            return final
        if final.by_seed[0].parts().keys() != earlier.by_seed[0].parts().keys():
            problem = Problem("failed", "gave other parts of a forecast than in the backtest")
            return final.stopped_by(problem, label)
        forecast = joined_series([earlier.by_seed[0], final.by_seed[0]])[self._rows]
        model = ModelForecasts([forecast]).adapted(label, self._evaluated, self._task)
        if not model.by_seed:
            return model
        forecast = model.by_seed[0]
        if (
            forecast.quantiles is None
            and (found := quantiles_of(forecast, self._evaluated)) is not None
        ):
            found[self._lasts] *= [*map(self._supported_levels, self._evaluated)]
            forecast = replace(forecast, quantiles=found)
        return ModelForecasts([forecast[self._lasts]])

    def _supported_levels(self, each: EvaluatedSeries) -> Floats:
        """1 or NaN. Of n errors, the lowest is the quantile 1 / (n + 1). None lower is known."""
        steps, ends = np.arange(1, self._final.horizon + 1), each.ends
        errors = np.maximum(ends[0] - steps, 0) + (ends[:-1, None] + steps <= ends[-1]).sum(axis=0)
        tails = np.minimum(QUANTILES, np.subtract(1, QUANTILES)).round(9)
        return np.where((errors[:, None] + 1) * tails >= 1, 1, np.nan)

    def table(self, models: Mapping[str, ModelForecasts]) -> pd.DataFrame:
        """As a run's, with `y` empty."""
        forecasts: dict[str, Forecast] = {n: m.by_seed[0] for n, m in models.items() if m.by_seed}
        table = forecast_table(
            [*map(_continued, self._final.tested)], self._final.horizon, forecasts
        )
        if "p_up" not in table:
            table.insert(table.columns.get_loc("y_hat") + 1, "p_up", np.nan)
        return table


def _continued(tested: Tested) -> EvaluatedSeries:
    """The series with an empty row for each step."""
    series, ahead = tested.series, tested.history.ahead.dates
    y = np.append(series.y, np.full(len(ahead), np.nan))
    continued = replace(series, dates=series.dates.append(ahead), y=y)
    return EvaluatedSeries(continued, tested.ends, tested.history.kind, tradable=False)
