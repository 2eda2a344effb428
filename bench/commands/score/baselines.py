"""Adds the task's baselines to external forecasts. bench runs them, even if the table has them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bench.backtest.adapter import ModelAdapter
from bench.backtest.barrier import until
from bench.backtest.evaluated import EvaluatedSeries
from bench.backtest.forecast_table import joined_series
from bench.commands.score.alignment import ExternalForecasts
from bench.core.contract import Ahead, Forecast, History, Task
from bench.core.errors import InputError, one_line
from bench.registry.member import Member
from bench.runs.assembly import ModelForecasts


def add_baseline(external: ExternalForecasts, name: str, member: Member, task: Task) -> None:
    """Another model of the baseline's name is renamed."""
    evaluated, theirs = external.evaluated, external.models.get(name)
    ours = joined_series([_forecast(each, member, task) for each in evaluated])
    given = theirs.by_seed[0].parts() if theirs and theirs.by_seed else {}
    if not evaluated[0].has_history:
        table_alone = (replace(each, has_history=True) for each in evaluated)
        if not _agree(
            ours, joined_series([_forecast(e, member, task) for e in table_alone]).parts()
        ):
            if ours.parts().keys() <= given.keys():  # a run's table brings the true one
                return
            external.notes.append(
                f"Without --dataset there is no history, so {name} learns from all of the table's "
                "actual values. That makes it slightly harder to beat."
            )
    if theirs and not _agree(ours, given):
        renamed, given = f"{name} (as given)", {}
        while renamed in external.models:
            renamed += " (as given)"
        external.models[renamed] = theirs
        external.own_intervals[:] = [renamed if m == name else m for m in external.own_intervals]
    external.models[name] = ModelForecasts([Forecast(**given | ours.parts())])


def _forecast(each: EvaluatedSeries, member: Member, task: Task) -> Forecast:
    y, ends, dates = each.origins.y, each.origins.ends, each.series.dates
    copied = pd.date_range(end=dates[0], periods=ends[0] - each.ends[0] + 1, freq="s")[:-1]
    dates = copied.append(dates)
    known, ahead = dates[: len(y)], Ahead(dates[len(y) :])
    history = History(name=each.series.name, kind=each.kind, y=y, dates=known, ahead=ahead)
    try:
        model = ModelAdapter(member())
        model.fit([until(history, int(ends[0]), task.horizon)], task)
        return model.roll(history, ends, task)
    except Exception as error:
        raise InputError(f"The baseline {member} failed with {one_line(error)}") from error


def _agree(ours: Forecast, given: dict[str, np.ndarray]) -> bool:
    return all(
        name in given and (np.isclose(given[name], part, 1e-6, 0) | np.isnan(given[name])).all()
        for name, part in ours.parts().items()
    )
