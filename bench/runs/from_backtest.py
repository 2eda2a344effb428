"""Collects the workers' results and assembles a run from them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import pandas as pd

from bench.backtest.evaluated import EvaluatedSeries
from bench.backtest.forecast_table import in_target_units
from bench.backtest.results import ModelResult
from bench.core.settings import Settings
from bench.core.wording import listed
from bench.data.dataset import Dataset
from bench.registry.plugins import Registry
from bench.runs.assembly import Evaluation, ModelForecasts, assemble
from bench.runs.run_data import CHOICE_COLUMNS, RunData, Seeds, package_versions
from bench.scoring.findings import DoubtfulInputs, RunMetadata
from bench.workers.work import Work

# A pooled fit sees every series' value on its cutoff date, including markets that close later.
# If it is refitted at least this often, that leak reaches enough forecasts to produce a false win.
# The leak is negligible for rows longer than a month.
_FEW_ORIGINS_PER_FIT, _LONGEST_ROW_DAYS = 10, 31


def run_of(
    work: Work, dataset: Dataset, registry: Registry, evaluation: Evaluation, notes: Sequence[str]
) -> RunData:
    plan, models = work.plan, model_forecasts(work)
    finished = [r for r in work.results if not r.repeat and models[r.label].by_seed]
    members = {r.label: r.entry.member for r in work.results if r.entry.member}
    metadata = RunMetadata(
        own_intervals=[label for label, model in models.items() if model.has_quantiles],
        pretrained_until={n: m.pretrained_until for n, m in members.items() if m.pretrained_until},
        doubtful_inputs={
            result.label: inputs
            for result in finished
            if (inputs := _doubtful_inputs(result, work, dataset)) != DoubtfulInputs()
        },
    )
    # Make the saved settings independent of the working directory and of the installed models.
    settings = work.settings.model_copy(
        update={
            "models": tuple(members),
            "plugins": tuple(file.path for file in registry.files),
            "origins": None if work.settings.test_start else plan.origins,
            "refit": plan.refit or "never",
            "season": plan.season,
            "fingerprint": dataset.fingerprint(),
            "scheduler": None,  # someone who reruns the study must not use this cluster
        }
    )
    evaluated = [
        EvaluatedSeries(each.series, each.ends, each.history.kind, dataset.tradable)
        for each in plan.tested
    ]
    notes = [*notes, *plan.notes, *_notes(finished, settings)]
    run = assemble(dataset, evaluated, models, evaluation, settings, metadata, notes)

    calls = {result.label: result.done[0].identity for result in work.results if 0 in result.done}
    packages = {library for member in members.values() for library in member.libraries}
    packages |= {plugin.distribution for plugin in registry.plugins if plugin.distribution}
    run.record.seeds = Seeds(run=settings.seed, calls=calls)
    run.record.versions = package_versions(packages)
    return replace(run, choices=_choices(finished))


def model_forecasts(work: Work) -> dict[str, ModelForecasts]:
    """Each model's forecasts, by label. A problem with any seed stops the whole model."""
    models = {}
    for label, results in groupby(work.results, lambda result: result.label):
        seeds = list(results)
        shown = next((result for result in seeds if result.problem), seeds[0])
        model = ModelForecasts(fits=shown.fits, seconds=round(shown.seconds, 3))
        if shown.problem:
            models[label] = model.stopped_by(shown.problem, shown.title)
        else:
            models[label] = replace(model, by_seed=in_target_units(work.plan, seeds))
    return models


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
            notes.append(f"These models are fitted on {where} at once: {listed(pooled, 50)}.")
    fixed = [r.label for r in results if not all(each.updates for each in r.done.values())]
    if settings.update and fixed:
        notes.append(
            f"These models cannot update, and change only at a refit: {listed(fixed, 50)}."
        )
    return notes
