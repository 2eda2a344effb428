"""Adds the baselines to external forecasts. bench computes them, even if the table has them."""

from dataclasses import replace

import numpy as np

from bench.commands.score.alignment import ExternalForecasts
from bench.core.baseline_names import MEAN, NAIVE
from bench.core.contract import Floats, Forecast

_WHOLE_MEAN = (
    f"Without --dataset the historical mean is not known, so {MEAN} is the mean of all the "
    "table's actual values, which is slightly harder to beat."
)


def with_baselines(models: ExternalForecasts) -> ExternalForecasts:
    """Another model of a baseline's name is renamed."""
    evaluated, horizon = models.evaluated, models.horizon
    values = {NAIVE: [each.series.y[each.ends - 1] for each in evaluated]}
    if any(each.kind == "stationary" for each in evaluated):
        if evaluated[0].has_history:
            values[MEAN] = [each.running_mean[each.ends - 1] for each in evaluated]
        elif _point(models, MEAN) is None:  # a run's table brings the true one
            # The mean of the table's first few values would be a rival that noise beats.
            values[MEAN] = [np.full(len(each.ends), each.series.y.mean()) for each in evaluated]
            models = replace(models, notes=[*models.notes, _WHOLE_MEAN])
    for name, starts in values.items():
        point, theirs = np.repeat(np.concatenate(starts)[:, None], horizon, 1), _point(models, name)
        if theirs is not None and (np.isclose(theirs, point, 1e-6, 0) | np.isnan(theirs)).all():
            forecast = replace(models.forecasts[name], point=point)
        else:
            models, forecast = _renamed(models, name), Forecast(point)
        models = replace(models, forecasts={**models.forecasts, name: forecast})
    return models


def _point(models: ExternalForecasts, name: str) -> Floats | None:
    return models.forecasts[name].point if name in models.forecasts else None


def _renamed(models: ExternalForecasts, old: str) -> ExternalForecasts:
    new = old
    while new in models.forecasts or new in models.faults:
        new += " (as given)"
    names = {old: new}
    return replace(
        models,
        forecasts={names.get(name, name): each for name, each in models.forecasts.items()},
        faults={names.get(name, name): each for name, each in models.faults.items()},
        own_intervals=[names.get(name, name) for name in models.own_intervals],
    )
