"""Lets a task turn a model's forecasts into what it scores, without looking ahead."""

import traceback
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bench.backtest.evaluated import EvaluatedSeries
from bench.backtest.forecast_table import by_series, joined_series, point_of
from bench.backtest.results import Problem
from bench.core.contract import Forecast
from bench.core.errors import Decline, one_line
from bench.core.specs.tasks import TaskSpec


def adapted(
    forecast: Forecast, evaluated: Sequence[EvaluatedSeries], task: TaskSpec
) -> Forecast | Problem:
    """The first half of the first series is adapted again without the rest, and must not change."""
    if task.adapt is None:
        return forecast
    given = by_series(replace(forecast, point=point_of(forecast)), evaluated)
    first = evaluated[0].origins
    half = slice((len(first.ends) + 1) // 2)
    earlier = replace(first, y=first.y[: first.ends[half][-1]], ends=first.ends[half])
    try:
        results = [*map(task.adapt, given, (each.origins for each in evaluated))]
        for name, part in task.adapt(given[0][half], earlier).parts().items():
            if not np.allclose(part, results[0].parts()[name][half], 1e-9, 0, equal_nan=True):
                return Problem("leak", f"the task {task.name} makes its {name} from later rows")
        return joined_series(results)
    except Decline as error:
        return Problem("skipped", str(error))
    except Exception as error:
        reason = f"the task {task.name} failed on its forecasts with {one_line(error)}"
        return Problem("failed", reason, trace=traceback.format_exc())
