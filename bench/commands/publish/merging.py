"""Joins runs on the same terms into one, as if their models had been run together."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import TypeVar

import numpy as np
import pandas as pd

from bench.commands.publish.comparability import difference, finished
from bench.commands.report import report
from bench.commands.saved_run import Run
from bench.core.errors import InputError
from bench.runs.record import Record

Item = TypeVar("Item")
_ORIGIN = ["unique_id", "cutoff", "steps"]


def merge(runs: Sequence[Run]) -> Run:
    """Scored again, so that Holm's adjustment and the confidence set cover all the models.

    The first run says by which metrics.
    """
    first = runs[0]
    if len(runs) == 1:
        return first
    for other in runs[1:]:
        same_origins = first.origins[_ORIGIN].equals(other.origins[_ORIGIN])
        if found := difference(first, other) or ("" if same_origins else "the series' origins"):
            raise InputError(
                f"{_title(first)} and {_title(other)} cannot be ranked together, as they differ "
                f"in {found}. Publish each under its own --name."
            )
    sources = _sources(runs)

    def joined(table: str) -> pd.DataFrame:
        parts = [_rows(getattr(run, table), model) for model, run in sources.items()]
        return pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)

    tables = {name: joined(name) for name in ("forecasts", "repeats", "choices")}
    statuses = [_rows(run.scores, model).iloc[0].to_dict() for model, run in sources.items()]
    lists = {
        name: _union(getattr(r.settings, name) for r in runs) for name in ("models", "plugins")
    }
    together = replace(
        first,
        forecasts=tables["forecasts"],
        origins=_newest(runs).origins,
        repeats=tables["repeats"],
        choices=tables["choices"],
        scores=pd.DataFrame(statuses),
        settings=first.settings.model_copy(update={n: tuple(v) for n, v in lists.items()}),
        record=_record(runs),
    )
    return report(together)


def _newest(runs: Sequence[Run]) -> Run:
    """Its data checks are the latest."""
    return max(runs, key=lambda run: run.record.created)


def _title(run: Run) -> str:
    return str(run.folder or f"a run on {run.record.data.name}")


def _rows(table: pd.DataFrame, model: str) -> pd.DataFrame:
    return table[table["model"] == model]


def _sources(runs: Sequence[Run]) -> dict[str, Run]:
    """The run that each label is taken from: the first in which the model finished."""
    sources: dict[str, Run] = {}
    for run in runs:
        for model in finished(run):
            earlier = sources.setdefault(model, run)
            if earlier is not run and not _same_forecasts(earlier, run, model):
                raise InputError(
                    f"{model} has other forecasts in {_title(run)} than in {_title(earlier)}, so "
                    "its code or a library changed in between. Leave it out of one run."
                )
    for run in runs:
        for model in run.scores["model"]:
            sources.setdefault(model, run)
    return sources


def _same_forecasts(one: Run, other: Run, model: str) -> bool:
    ours, theirs = (
        _rows(run.forecasts, model).select_dtypes("float").dropna(axis=1, how="all")
        for run in (one, other)
    )
    return set(ours) == set(theirs) and np.allclose(ours, theirs[ours.columns], 1e-9, 0, True)


def _record(runs: Sequence[Run]) -> Record:
    records = [run.record for run in runs]
    record = records[0].model_copy(deep=True)
    newest = _newest(runs).record
    record.created, record.metadata.averaged = newest.created, newest.metadata.averaged
    record.notes = _union(each.notes for each in records)
    record.metadata.own_intervals = _union(each.metadata.own_intervals for each in records)
    for other in records[1:]:
        record.seeds.calls |= other.seeds.calls
        record.metadata.doubtful_inputs |= other.metadata.doubtful_inputs
        record.metadata.pretrained_until |= other.metadata.pretrained_until
    metrics = {metric.name: metric for each in records for metric in each.findings.metrics}
    record.findings.metrics = list(metrics.values())
    record.versions = {
        name: " and ".join(dict.fromkeys(r.versions[name] for r in records if name in r.versions))
        for name in _union(each.versions for each in records)
    }
    return record


def _union(lists: Iterable[Iterable[Item]]) -> list[Item]:
    return list(dict.fromkeys(chain.from_iterable(lists)))
