"""Merges comparable runs: with each other, or into a board that is published already."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from bench.commands.publish.boards import ADDED, Board
from bench.commands.report import report
from bench.commands.saved_run import Run
from bench.core.errors import InputError
from bench.core.folders import slug, unused_name
from bench.core.wording import listed
from bench.data.covariates import known_names

_TIMING = ("horizon", "step", "min_history", "refit", "update", "window", "season")
_MUST_MATCH = ("task", *_TIMING, "seed", "seeds", "strategy", "cost_bps")
_ORIGIN = ["unique_id", "cutoff", "steps"]


def differences(one: Run, other: Run) -> str:
    """What keeps two runs from being compared, with both values. Empty if they are comparable."""
    pairs = zip(_conditions(one).items(), _conditions(other).values(), strict=True)
    return "; ".join(f"{name}: {a} and {b}" for (name, a), b in pairs if a != b)


def _conditions(run: Run) -> dict[str, object]:
    data, test, settings = run.record.data, run.record.test, run.settings
    return {
        "data fingerprint": data.fingerprint[:16],
        "last date": data.last_date,
        "target": data.target,
        "kind": ", ".join(test.kinds),
        "origins": test.origins,
        "cutoffs": f"{test.first_cutoff} to {test.last_cutoff}",
        "forecasts": "made by bench" if run.record.metadata.checked else "external",
        "baseline": ", ".join(run.record.findings.baselines),
        "series": data.series,
        "risk-free rate": f"{run.record.findings.risk_free:.4%}",
        "--known": ", ".join(sorted(known_names(settings.known))) or None,
        **{f"--{name.replace('_', '-')}": getattr(settings, name) for name in _MUST_MATCH},
    }


def merge_into(board: Board, run: Run) -> Board:
    """The run replaces those of the board whose models it all has, and is otherwise added."""
    if found := differences(board.run, run):
        raise InputError(
            f"The published board {board.name} and this run cannot be ranked together, as they "
            f"differ in {found}. Run the board's study.toml with your models, give another "
            "--name, or discard the board with --replace."
        )
    models, main = set(run.finished), set(board.run.finished)
    added = {at: each for at, each in board.runs.items() if set(each.finished) - main - models}
    if main <= models:
        return Board(board.name, {"": run, **added})
    known = main.union(*(each.finished for each in added.values()))
    if not (new := sorted(models - known)):
        raise InputError(
            f"The published board {board.name} has all of this run's models, and also "
            f"{listed(sorted(known - models))}. To update the board, run its study.toml again. "
            "To drop those models, give --replace."
        )
    name = unused_name(slug(new[0], "model"), lambda each: f"{ADDED}/{each}/" in added)
    return Board(board.name, {"": board.run, **added, f"{ADDED}/{name}/": run})


def merge(runs: Sequence[Run]) -> Run:
    """One run, scored again by the first run's metrics so that the tests cover all the models."""
    first, *others = runs
    if not others:
        return first
    record = first.record.model_copy(deep=True)
    for other in others:
        same_origins = first.origins[_ORIGIN].equals(other.origins[_ORIGIN])
        if found := differences(first, other) or ("" if same_origins else "the series' origins"):
            raise InputError(
                f"{_title(first)} and {_title(other)} cannot be ranked together, as they differ "
                f"in {found}. Publish each under its own --name."
            )
        record.seeds.calls |= other.record.seeds.calls
        record.metadata.doubtful_inputs |= other.record.metadata.doubtful_inputs
        record.metadata.pretrained_until |= other.record.metadata.pretrained_until
    records = [run.record for run in runs]
    newest = max(runs, key=lambda run: run.record.created)  # its data checks are the latest
    record.created = newest.record.created
    record.metadata.averaged = newest.record.metadata.averaged
    record.metadata.own_intervals = _union(each.metadata.own_intervals for each in records)
    record.notes = _union(each.notes for each in records)
    record.findings.metrics = [*{m.name: m for r in records for m in r.findings.metrics}.values()]
    record.versions = {
        name: " and ".join(dict.fromkeys(r.versions[name] for r in records if name in r.versions))
        for name in _union(each.versions for each in records)
    }
    sources = _sources(runs).items()
    scores = pd.DataFrame(_rows(run.scores, model).iloc[0].to_dict() for model, run in sources)
    tables: dict[str, Any] = {"scores": scores, "origins": newest.origins}
    for name in ("forecasts", "repeats", "choices"):
        parts = [_rows(getattr(run, name), model) for model, run in sources]
        tables[name] = pd.concat([*filter(len, parts)] or parts[:1], ignore_index=True)
    lists = {n: tuple(_union(getattr(r.settings, n) for r in runs)) for n in ("models", "plugins")}
    settings = first.settings.model_copy(update=lists)
    return report(replace(first, **tables, settings=settings, record=record))


def _sources(runs: Sequence[Run]) -> dict[str, Run]:
    """The run that each model is taken from: the first in which it finished, or else ran."""
    sources: dict[str, Run] = {}
    for run in runs:
        for model in run.finished:
            earlier = sources.setdefault(model, run)
            if earlier is not run and not _same_forecasts(earlier, run, model):
                raise InputError(
                    f"{model} has different forecasts in {_title(earlier)} and in {_title(run)}, "
                    "so its code or a library changed in between. Leave it out of one run."
                )
    for run in runs:
        sources |= {model: run for model in run.scores["model"] if model not in sources}
    return sources


def _same_forecasts(one: Run, other: Run, model: str) -> bool:
    ours, theirs = (
        _rows(run.forecasts, model).select_dtypes("float").dropna(axis=1, how="all")
        for run in (one, other)
    )
    return set(ours) == set(theirs) and np.allclose(ours, theirs[ours.columns], 1e-9, 0, True)


def _title(run: Run) -> str:
    return str(run.folder or f"a run on {run.record.data.name}")


def _rows(table: pd.DataFrame, model: str) -> pd.DataFrame:
    return table[table["model"] == model]


def _union(lists: Iterable[Iterable[Any]]) -> list[Any]:
    return list(dict.fromkeys(chain.from_iterable(lists)))
