"""The models of an external board: those of the table, and the task's baselines."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from bench.backtest.adapter import ModelAdapter, joined
from bench.backtest.barrier import until
from bench.backtest.evaluated import EvaluatedSeries
from bench.commands.score.reading import FORECAST_COLUMNS
from bench.core.contract import (
    QUANTILE_COLUMNS,
    Ahead,
    Floats,
    Forecast,
    History,
    Rows,
    Task,
    date_text,
)
from bench.core.errors import InputError, one_line
from bench.core.wording import listed, printable
from bench.registry.member import Member
from bench.runs.assembly import ModelForecasts

_INTERVALS = ({"q0.1", "q0.9"}, {"q0.025", "q0.975"})


class ExternalModels:
    """Each model's `Forecast`, with a row per origin. One that lacks a forecast has failed."""

    def __init__(
        self, rows: pd.DataFrame, evaluated: list[EvaluatedSeries], task: Task, notes: list[str]
    ) -> None:
        self._evaluated, self._task, self._notes = evaluated, task, notes
        self.forecasts: dict[str, ModelForecasts] = {}
        self.own_intervals: list[str] = []
        origins = [(each.series, end) for each in evaluated for end in each.ends]
        last = np.concatenate([each.series.y[each.ends - 1] for each in evaluated])[:, None]
        steps = np.concatenate([each.steps(task.horizon) for each in evaluated])
        is_due = np.arange(task.horizon) < steps[:, None]
        rows = rows.assign(origin=rows.groupby(["unique_id", "end"]).ngroup())
        remarks = defaultdict(list)
        for model, own in rows.groupby("model", observed=False):
            grids = {}  # each (origins, horizon)
            for key in FORECAST_COLUMNS:
                if key in own and own[key].notna().any():
                    grids[key] = np.full(is_due.shape, np.nan)
                    grids[key][own["origin"], own["lead"] - 1] = own[key]
            point, p_up = grids.get("y_hat", grids.get("q0.5")), grids.get("p_up")
            is_bad = is_due & (p_up is None if point is None else ~np.isfinite(point))
            if p_up is not None:
                is_bad |= is_due & ~((p_up >= 0) & (p_up <= 1))
            if is_bad.any():
                series, end = origins[is_bad.any(axis=1).argmax()]
                detail = printable(
                    f"{model} on {series.name} at cutoff {date_text(series.dates[end - 1])}: "
                    f"{is_bad.sum():,} of {is_due.sum():,} forecasts have no usable y_hat, q0.5 "
                    "or p_up"
                )
                self.forecasts[model] = ModelForecasts(status="failed", detail=detail)
                continue
            given = [key for key in QUANTILE_COLUMNS if key in grids]
            complete = {key: grids[key] for key in given if np.isfinite(grids[key][is_due]).all()}
            for remark in _quantile_notes(given, complete, "y_hat" in grids):
                remarks[remark].append(model)
            point = None if point is None else _unrounded(point, last)
            self.forecasts[model] = ModelForecasts([Forecast(point, _quantiles(complete), p_up)])
            if self.forecasts[model].has_quantiles and not (own["bands"] == "errors").any():
                self.own_intervals.append(model)
        notes += [remark.format(listed(names)) for remark, names in remarks.items()]

    def add_baseline(self, name: str, member: Member) -> None:
        """bench runs it even if the table has it. Another model of its name is renamed."""
        ours, theirs = self._run(member, self._evaluated), self.forecasts.get(name)
        given = theirs.by_seed[0].parts() if theirs and theirs.by_seed else {}
        if not self._evaluated[0].has_history and self._needs_history(member, ours):
            if ours.keys() <= given.keys():  # a run's table brings the true one
                return
            self._notes.append(
                f"Without --dataset there is no history, so {name} learns from all of the table's "
                "actual values. That makes it slightly harder to beat."
            )
        if theirs and not _agree(ours, given):
            renamed, given = f"{name} (as given)", {}
            while renamed in self.forecasts:
                renamed += " (as given)"
            self.forecasts[renamed] = theirs
            self.own_intervals = [renamed if each == name else each for each in self.own_intervals]
        self.forecasts[name] = ModelForecasts([Forecast(**given | ours)])

    def _needs_history(self, member: Member, ours: dict[str, Floats]) -> bool:
        """Whether a baseline's forecasts depend on the copy that stands in for the history."""
        table_alone = (replace(each, has_history=True) for each in self._evaluated)
        try:
            return not _agree(ours, self._run(member, table_alone))
        except InputError:  # too few rows come before the first cutoff
            return True

    def _run(self, member: Member, evaluated: Iterable[EvaluatedSeries]) -> dict[str, Floats]:
        forecasts, task = [], self._task
        for each in evaluated:
            history, ends = _history(each)
            try:
                model = ModelAdapter(member())
                model.fit([until(history, int(ends[0]), task.horizon)], task)
                forecasts.append(model.roll(history, ends, task))
            except Exception as error:
                raise InputError(f"The baseline {member} failed with {one_line(error)}") from error
        return joined(forecasts).parts()


def _history(each: EvaluatedSeries) -> tuple[History, Rows]:
    """For a baseline. Where the series has no history, a copy of it stands in for one.

    That favours the baseline a little. One that learnt from a few rows alone would lose to noise.
    """
    y, dates = each.series.y, each.series.dates
    if each.has_history:
        copy = y[:0]
    elif each.kind == "stationary":
        copy = y
    else:  # joined to the first value without a jump
        copy = y[:-1] * (y[0] / y[-1]) if y.min() > 0 else y[:-1] + (y[0] - y[-1])
    dates = pd.date_range(end=dates[0], periods=len(copy) + 1, freq="s")[:-1].append(dates)
    y, ahead = np.concatenate([copy, y]), Ahead(dates[:0])
    history = History(name=each.series.name, kind=each.kind, y=y, dates=dates, ahead=ahead)
    return history, each.ends + len(copy)


def _agree(ours: dict[str, Floats], given: dict[str, Floats]) -> bool:
    return all(
        name in given and (np.isclose(given[name], part, 1e-6, 0) | np.isnan(given[name])).all()
        for name, part in ours.items()
    )


def _quantile_notes(
    given: list[str], complete: dict[str, Floats], has_point: bool
) -> Iterator[str]:
    """Notes on quantiles that are not scored as given, each with a place for the models' names."""
    if incomplete := listed([key for key in given if key not in complete], len(given)):
        yield f"These quantiles of {{}} are not used, as some forecasts lack them: {incomplete}."
    scored = {key for pair in _INTERVALS if pair <= complete.keys() for key in pair}
    unscored = [key for key in complete if key not in scored and (has_point or key != "q0.5")]
    if unscored and len(complete) < len(QUANTILE_COLUMNS):
        yield (
            f"No built-in metric uses these quantiles of {{}}: {listed(unscored, len(given))}. "
            "Coverage needs both ends of the 80% or 95% interval, and pinball needs every level."
        )
    if (np.diff(list(complete.values()), axis=0) < 0).any():
        yield "Some quantiles of {} are below those of a lower level, and were put in order."


def _unrounded(y_hat: Floats, last: Floats) -> Floats:
    """The last value in float32 is a forecast of no change, and so predicts no direction."""
    with np.errstate(over="ignore"):
        is_last = np.isfinite(y_hat) & (y_hat.astype(np.float32) == last.astype(np.float32))
    return np.where(is_last, last, y_hat)


def _quantiles(given: dict[str, Floats]) -> Floats | None:
    """Sorted, as (origins, horizon, levels), with NaN at the levels that were not given."""
    if len(given) < 2:
        return None
    ordered = np.sort(np.stack(list(given.values()), axis=-1))
    quantiles = np.full((*ordered.shape[:2], len(QUANTILE_COLUMNS)), np.nan)
    quantiles[..., [key in given for key in QUANTILE_COLUMNS]] = ordered
    return quantiles
