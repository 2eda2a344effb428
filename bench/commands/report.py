"""`bench report`: scores a finished run again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from bench.commands.saved_run import Run, load
from bench.core.contract import PathLike
from bench.core.settings import make_settings
from bench.data.risk_free import load_risk_free
from bench.registry.plugins import open_registry
from bench.scoring.outcomes import Outcomes
from bench.scoring.scores import Scorer, choose_metrics, require_baseline


def report(
    run: Run | PathLike,
    *,
    metrics: str | Sequence[str] | None = None,
    rank_by: str | None = None,
    baseline: str | None = None,
    strategy: str | None = None,
    cost_bps: float | None = None,
    risk_free: float | PathLike | None = None,
    plugins: Any = (),
    out: PathLike | None = None,
) -> Run:
    """Scores a run's forecasts again, by other metrics or against another model. Nothing is fitted.

    Plugin files named in a saved run are not loaded, since the run may come from someone else.
    Pass them in `plugins`.
    """
    saved = run if isinstance(run, Run) else load(run)
    changes = {"metrics": metrics, "rank_by": rank_by, "baseline": baseline}
    changes_of_trading = {"strategy": strategy, "cost_bps": cost_bps, "risk_free": risk_free}
    settings = make_settings(saved.settings.model_dump(), changes, changes_of_trading)
    if baseline:
        require_baseline(str(settings.baseline), saved.finished)
    registry, origins = open_registry(plugins), saved.origins
    if risk_free is not None:
        rates = load_risk_free(settings.risk_free, registry, refresh=False)
        origins = rates.added_to(origins)
        settings = settings.model_copy(update={"risk_free": rates.setting})
    task = registry.tasks[settings.task]
    in_order = saved.forecasts.sort_values(["unique_id", "cutoff", "step"], kind="stable")
    chosen = choose_metrics(settings, task, registry.metrics)
    outcomes = Outcomes(in_order, origins, task.needs)
    scorer = Scorer(outcomes, task, chosen, settings, saved.record.metadata)
    scored = scorer.score(saved.scores, saved.repeats)
    scores = scored.scores
    # A metric whose plugin is missing keeps its saved values, unless new settings could alter them.
    if settings.metrics is None and {baseline, *changes_of_trading.values()} == {None}:
        kept = [metric for metric in saved.record.findings.metrics if metric.name not in scores]
        scores = scores.merge(saved.scores[["model", *(metric.name for metric in kept)]])
        scored.findings.metrics += kept
    rescored = replace(
        saved,
        scores=scores,
        origins=origins,
        breakdowns=scored.breakdowns,
        losses=scored.losses,
        settings=settings,
        record=saved.record.model_copy(update={"findings": scored.findings}),
        folder=None,
    )
    return rescored if out is None else rescored.save(out)
