"""Turns finished work into a scored run."""

from collections.abc import Sequence

import pandas as pd

from bench.backtest.evaluated import EvaluatedSeries, origin_table, origins_per_year
from bench.backtest.forecast_table import evaluated_series, forecast_table, in_target_units
from bench.backtest.results import ModelResult
from bench.core.settings import Settings
from bench.core.specs.metrics import MetricSpec
from bench.core.wording import listed
from bench.data.dataset import Dataset
from bench.data.issues import jump_warnings
from bench.data.risk_free import RiskFree
from bench.registry.plugins import Registry
from bench.runs.record import Seeds, make_record
from bench.runs.run import CHOICE_COLUMNS, RunData
from bench.scoring.findings import DoubtfulInputs, RunMetadata
from bench.scoring.scores import Scorer
from bench.workers.work import Work

# A pooled fit sees every series' row of its date. With so few origins to a fit, it can pass a later
# close on to enough forecasts to make a win, unless a row spans many months.
_FEW_ORIGINS_PER_FIT, _LONGEST_ROW_DAYS = 10, 31


def assemble(
    work: Work,
    dataset: Dataset,
    registry: Registry,
    metrics: Sequence[MetricSpec],
    risk_free: RiskFree,
    notes: Sequence[str],
) -> RunData:
    plan, settings = work.plan, _resolved(work, dataset, risk_free)
    by_label: dict[str, list[ModelResult]] = {}
    for result in work.results:
        by_label.setdefault(result.label, []).append(result)
    finished = [seeds for seeds in by_label.values() if not any(each.problem for each in seeds)]
    firsts = [seeds[0] for seeds in finished]
    members = {r.label: r.entry.member for r in work.results if r.entry.member}

    tracks = evaluated_series(plan, dataset.tradable)
    given = dict(zip([r.label for r in firsts], in_target_units(plan, firsts), strict=True))
    forecasts = forecast_table(tracks, plan.horizon, given)
    origins = risk_free.added_to(origin_table(tracks, plan.horizon, settings.step, plan.season))
    repeats = _repeats(work, tracks, [result for seeds in finished for result in seeds[1:]])
    metadata = RunMetadata(
        origins_per_year=origins_per_year(origins, plan.frequency, settings.step),
        own_intervals=[label for label, each in given.items() if each.quantiles is not None],
        pretrained_until={n: m.pretrained_until for n, m in members.items() if m.pretrained_until},
        doubtful_inputs={
            result.label: inputs
            for result in firsts
            if (inputs := _doubtful_inputs(result, work, dataset)) != DoubtfulInputs()
        },
        averaged=dataset.averaged,
        warnings=jump_warnings(dataset, forecasts),
    )
    statuses = pd.DataFrame(map(_status, by_label.values()))
    scored = Scorer(forecasts, origins, metrics, settings, metadata).score(statuses, repeats)

    calls = {result.label: result.done[0].identity for result in work.results if 0 in result.done}
    packages = {library for member in members.values() for library in member.libraries}
    packages |= {plugin.distribution for plugin in registry.plugins if plugin.distribution}
    record = make_record(
        dataset,
        plan.frequency,
        tracks,
        origins,
        seeds=Seeds(run=settings.seed, calls=calls),
        notes=[*notes, *plan.notes, *_notes(firsts, settings)],
        metadata=metadata,
        findings=scored.findings,
        packages=packages,
    )
    return RunData(
        forecasts=forecasts,
        scores=scored.scores,
        breakdowns=scored.breakdowns,
        origins=origins,
        repeats=repeats,
        choices=_choices(firsts),
        settings=settings,
        record=record,
        errors={r.title: r.problem.trace for r in work.results if r.problem and r.problem.trace},
    )


def _resolved(work: Work, dataset: Dataset, risk_free: RiskFree) -> Settings:
    """The settings with nothing left to depend on the working directory or on what is installed."""
    plan, settings = work.plan, work.settings
    return settings.model_copy(
        update={
            **dataset.pinned,
            "models": tuple(dict.fromkeys(r.label for r in work.results if r.entry.member)),
            "plugins": tuple(file.path for file in work.plugin_files),
            "origins": None if settings.test_start else plan.origins,
            "refit": plan.refit or "never",
            "season": plan.season,
            "risk_free": risk_free.setting,
            "fingerprint": dataset.fingerprint(),
            "scheduler": None,  # a study that is passed on must not send its work here
        }
    )


def _doubtful_inputs(result: ModelResult, work: Work, dataset: Dataset) -> DoubtfulInputs:
    blocks, plan = result.done.values(), work.plan
    read = {column for block in blocks for column in block.columns_read}
    update = work.settings.update if any(block.updates for block in blocks) else None
    between_fits = min(update or plan.origins, plan.refit or plan.origins)
    fits_often = (
        result.blocks[0].pooled
        and between_fits <= _FEW_ORIGINS_PER_FIT
        and plan.frequency.gap_days <= _LONGEST_ROW_DAYS
    )
    saw_others = fits_often or any(block.read_other_series for block in blocks)
    return DoubtfulInputs(
        hindsight=sorted(read.intersection(dataset.hindsight)),
        untimed=sorted(read.intersection(dataset.untimed).difference(dataset.hindsight)),
        other_series=saw_others and not dataset.exchange,
    )


def _status(seeds: list[ModelResult]) -> dict[str, object]:
    """A model that went wrong with any seed went wrong."""
    shown = next((result for result in seeds if result.problem), seeds[0])
    return {
        "model": shown.label,
        "status": shown.status,
        "detail": shown.problem.detail(shown.title) if shown.problem else "",
        "fits": shown.fits,
        "seconds": round(shown.seconds, 3),
    }


def _repeats(
    work: Work, tracks: Sequence[EvaluatedSeries], results: list[ModelResult]
) -> pd.DataFrame:
    tables = [
        forecast_table(tracks, work.plan.horizon, {r.label: forecast}, bands=False).assign(
            seed=r.seed
        )
        for r, forecast in zip(results, in_target_units(work.plan, results), strict=True)
    ]
    return (
        pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=["model", "seed"])
    )


def _choices(results: Sequence[ModelResult]) -> pd.DataFrame:
    rows = [
        (result.label, block.name, block.first_cutoff, name, value)
        for result in results
        for number, block in enumerate(result.blocks)
        for name, value in result.done[number].chosen.items()
    ]
    return pd.DataFrame(rows, columns=CHOICE_COLUMNS)


def _notes(results: Sequence[ModelResult], settings: Settings) -> list[str]:
    notes = []
    for pool, where in (("all", "all series"), ("group", "each group")):
        if pooled := [r.label for r in results if r.blocks[0].pooled and r.entry.pool == pool]:
            notes.append(f"Fitted over {where} at once: {listed(pooled, 50)}.")
    fixed = [r.label for r in results if not all(each.updates for each in r.done.values())]
    if settings.update and fixed:
        notes.append(f"No update, so the parameters stay between fits: {listed(fixed, 50)}.")
    return notes
