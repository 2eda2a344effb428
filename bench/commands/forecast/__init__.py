"""`bench forecast`: a backtest, and then one more fit on all the data."""

from pathlib import Path
from typing import Any

import pandas as pd

from bench.backtest.forecast_table import in_target_units
from bench.backtest.plan import Tested
from bench.commands.forecast.final_plan import plan_ahead
from bench.commands.forecast.outlook import FOLDER, Outlook
from bench.commands.forecast.outlook_table import outlook_table
from bench.commands.run import prepare
from bench.commands.saved_run import Run
from bench.core.baseline_names import NAIVE
from bench.core.contract import PathLike
from bench.core.folders import kept_on_error
from bench.runs.study import one_study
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

    It takes the arguments of `bench.run`, but `models` is by default the random walk alone.
    """
    if out is not None:
        FOLDER.require_writable(Path(out))
    stored = one_study(study, dataset)
    job = prepare(models, dataset, stored, plugins, options, no_cache, refresh, NAIVE)
    plan = plan_ahead(job.work.plan, job.data)
    backtest = job.backtest(progress, verbose)

    passed = backtest.scores["model"][backtest.scores["status"] == "ok"]
    entries = {result.label: result.entry for result in job.work.results}
    settings = job.work.settings.model_copy(update={"seeds": 1, "update": None})
    store = None if no_cache else Store()
    work = Work([entries[label] for label in passed], plan, settings, job.registry, store)
    job.complete(work, progress, verbose)

    finished = [result for result in work.results if not result.problem]
    given = dict(zip([r.label for r in finished], in_target_units(plan, finished), strict=True))
    statuses = _statuses(backtest, work)
    sources = {
        label: "errors" if each.quantiles is None else "own"
        for label, each in given.items()
        if each.quantiles is not None or each.point is not None
    }
    statuses["bands"] = statuses["model"].map(sources).astype(object)
    table = outlook_table(plan, given, backtest)
    about = statuses.set_index("model")[["bands", "verdict"]]
    traces = {r.label: r.problem.trace for r in work.results if r.problem and r.problem.trace}
    outlook = Outlook(
        forecasts=table.assign(**{key: table["model"].map(about[key]) for key in about}),
        models=statuses,
        backtest=backtest,
        recent={each.series.name: _recent(each, plan.horizon) for each in plan.tested},
        notes=plan.notes,
        errors=backtest.errors | traces,
    )
    with kept_on_error(outlook):
        return outlook if out is None else outlook.save(Path(out))


def _recent(tested: Tested, horizon: int) -> pd.Series:
    """The last values, per share as it is on the last row."""
    series = tested.series
    y = series.y / series.shares_at(tested.ends - 1)
    return pd.Series(y, series.dates).tail(max(40, 3 * horizon))


def _statuses(backtest: Run, work: Work) -> pd.DataFrame:
    scores = backtest.scores
    table = scores[["model", "status", "detail"]].copy()
    table["verdict"] = scores["verdict"].where(scores["status"] == "ok")
    for result in work.results:
        if problem := result.problem:
            row = table["model"] == result.label
            table.loc[row, ["status", "detail"]] = problem.status, problem.detail(result.label)
    return table
