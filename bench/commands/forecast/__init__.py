"""`bench forecast`: a backtest, and then one more fit on all the data."""

from pathlib import Path
from typing import Any

import pandas as pd

from bench.backtest.plan import Tested
from bench.commands.forecast.final_origin import final_forecasts, final_table
from bench.commands.forecast.final_plan import plan_ahead
from bench.commands.forecast.outlook import FOLDER, Outlook
from bench.commands.run import prepare
from bench.core.contract import PathLike
from bench.core.folders import kept_on_error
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
    plan = plan_ahead(job.work.plan, job.data)
    backtest = job.backtest(progress, verbose)

    passed = backtest.finished
    entries = {result.label: result.entry for result in job.work.results}
    settings = job.work.settings.model_copy(update={"seeds": 1, "update": None})
    store = None if no_cache else Store()
    work = Work([entries[label] for label in passed], plan, settings, job.registry, store)
    job.complete(work, progress, verbose)

    final = final_forecasts(job.work, work, job.evaluation.task)
    own = backtest.record.metadata.own_intervals
    statuses = backtest.scores.set_index("model")[["status", "detail", "verdict"]]
    statuses = statuses.assign(verdict=statuses["verdict"][passed], bands=None)
    for label, model in final.items():
        if not model.by_seed:
            statuses.loc[label, ["status", "detail"]] = model.status, model.detail
        elif model.has_quantiles:
            statuses.loc[label, "bands"] = "own" if label in own else "errors"
    outlook = Outlook(
        forecasts=final_table(plan, final).join(statuses[["bands", "verdict"]], on="model"),
        models=statuses.reset_index(),
        backtest=backtest,
        recent={each.series.name: _recent(each, plan.horizon) for each in plan.tested},
        notes=plan.notes,
        errors=backtest.errors | {label: each.trace for label, each in final.items() if each.trace},
    )
    with kept_on_error(outlook):
        return outlook if out is None else outlook.save(Path(out))


def _recent(tested: Tested, horizon: int) -> pd.Series:
    """The last values, adjusted for splits so that they are in the last row's units."""
    y = tested.series.y / tested.series.shares_at(tested.ends - 1)
    return pd.Series(y, tested.series.dates).tail(max(40, 3 * horizon))
