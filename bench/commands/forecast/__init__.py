"""`bench forecast`: a backtest, and then one more fit on all the data."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.backtest.adapter import joined
from bench.backtest.evaluated import EvaluatedSeries
from bench.backtest.forecast_table import forecast_table, quantiles_of
from bench.backtest.plan import Plan, Span, Tested, seen_by_models, window_start
from bench.backtest.results import Problem
from bench.commands.forecast.outlook import FOLDER, Outlook
from bench.commands.run import prepare
from bench.core.contract import QUANTILES, Ahead, Floats, Forecast, PathLike, Rows, date_text
from bench.core.errors import InputError
from bench.core.folders import kept_on_error
from bench.core.specs.tasks import TaskSpec
from bench.core.wording import counted, listed
from bench.data.covariates import calendar_columns
from bench.data.dataset import Dataset
from bench.runs.assembly import ModelForecasts
from bench.runs.from_backtest import model_forecasts
from bench.runs.study_files import one_study
from bench.workers.cache.store import Store
from bench.workers.work import Work


def forecast(
    models: Any = None,
    dataset: PathLike | pd.DataFrame | pd.Series | None = None,
    *,
    study: PathLike | None = None,
    plugins: Any = (),
    out: PathLike | None = None,
    no_cache: bool = False,
    refresh: bool = False,
    progress: bool = False,
    verbose: bool = False,
    **options: Any,
) -> Outlook:
    """Forecasts `horizon` steps past the data's end with each model that passes its backtest.

    It takes the arguments of `bench.run`, but `models` is by default the task's baseline alone.
    """
    if out is not None:
        FOLDER.require_writable(Path(out))
    stored = one_study(study, dataset)
    job = prepare(models, dataset, stored, plugins, options, no_cache, refresh, None)
    plan = _plan_ahead(job.work.plan, job.data)
    backtest = job.backtest(progress, verbose)

    passed = backtest.finished
    entries = {result.label: result.entry for result in job.work.results}
    settings = job.work.settings.model_copy(update={"seeds": 1, "update": None})
    store = None if no_cache else Store()
    work = Work([entries[label] for label in passed], plan, settings, job.registry, store)
    job.complete(work, progress, verbose)

    final = _final_forecasts(job.work, work, job.evaluation.task)
    own = backtest.record.metadata.own_intervals
    statuses = backtest.scores.set_index("model")[["status", "detail", "verdict"]]
    statuses = statuses.assign(verdict=statuses["verdict"][passed], bands=None)
    for label, model in final.items():
        if not model.by_seed:
            statuses.loc[label, ["status", "detail"]] = model.status, model.detail
        elif model.has_quantiles:
            statuses.loc[label, "bands"] = "own" if label in own else "errors"
    outlook = Outlook(
        forecasts=_final_table(plan, final).join(statuses[["bands", "verdict"]], on="model"),
        models=statuses.reset_index(),
        backtest=backtest,
        recent={each.series.name: _recent(each, plan.horizon) for each in plan.tested},
        notes=plan.notes,
        errors=backtest.errors | {label: each.trace for label, each in final.items() if each.trace},
    )
    with kept_on_error(outlook):
        return outlook if out is None else outlook.save(Path(out))


def _plan_ahead(backtest: Plan, dataset: Dataset) -> Plan:
    """Models see each series as they did in the backtest. The notes say how the steps are dated."""
    from bench.data.future_dates import next_dates  # its calendars are slow to import

    derived = calendar_columns(pd.DatetimeIndex([]), backtest.frequency)
    if unknown := [name for name in dataset.known if name not in derived]:
        raise InputError(
            f"The values of {listed(unknown)} after the data's end are not known. "
            "Leave --known out; models still see the past of every column."
        )
    last = max(series.dates[-1] for series in dataset.series)
    first_ends = {each.series.name: int(each.ends[0]) for each in backtest.tested}
    tested, left_out, rules = [], [], defaultdict(list)
    for series in dataset.series:
        rows = len(series.y)
        history, factor = seen_by_models(series, dataset, first_ends.get(series.name, rows))
        if series.dates[-1] < last or rows < backtest.rows_to_join:
            left_out.append(history)
            continue
        try:
            dating = next_dates(series.dates, backtest.horizon, dataset.exchange)
        except (OverflowError, pd.errors.OutOfBoundsDatetime, pd.errors.OutOfBoundsTimedelta):
            raise InputError("The steps would end after 2262. Give a shorter --horizon.") from None
        rules[dating.rule].append(series.name)
        calendar = calendar_columns(dating.dates, backtest.frequency)
        ahead = Ahead(dating.dates, {name: calendar[name] for name in dataset.known})
        start = window_start(rows, backtest.window)
        span = Span(replace(history, ahead=ahead), start, np.array([rows]))
        tested.append(Tested(series, factor, (span,)))

    wanted = f"both a row on {date_text(last)} and {backtest.rows_to_join} rows in all"
    if not tested:
        raise InputError(f"No series has {wanted}. Choose some with --series, or give --end.")
    notes = [f"The steps of {listed(names)} are dated by {rule}." for rule, names in rules.items()]
    if left_out:
        notes.append(
            f"Left out {counted(len(left_out), 'series', 'series')} without {wanted}: "
            f"{listed([history.name for history in left_out])}. Forecast each alone with --series."
        )
    return replace(
        backtest,
        cutoffs=np.array([last.to_datetime64()]),
        refit=None,
        tested=tuple(tested),
        untested=tuple(left_out),
        notes=tuple(notes),
    )


def _final_forecasts(backtest: Work, final: Work, task: TaskSpec) -> dict[str, ModelForecasts]:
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


def _final_table(plan: Plan, models: Mapping[str, ModelForecasts]) -> pd.DataFrame:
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


def _recent(tested: Tested, horizon: int) -> pd.Series:
    """The last values, adjusted for splits so that they are in the last row's units."""
    y = tested.series.y / tested.series.shares_at(tested.ends - 1)
    return pd.Series(y, tested.series.dates).tail(max(40, 3 * horizon))
