"""`bench.diagnose`."""

import json
import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic_core import to_json

from bench.commands.diagnose import saving
from bench.commands.diagnose.diagnosis_page import make_page
from bench.commands.diagnose.fitting import fit_in_worker
from bench.commands.diagnose.statistics import Findings, describe_fit, find
from bench.commands.diagnose.subject import Subject, moves_in_proportion, standardised
from bench.core.errors import InputError
from bench.core.folders import kept_on_error
from bench.core.settings import Settings, make_settings
from bench.core.settings.data import DataSettings
from bench.core.wording import counted, listed
from bench.data.dataset import Dataset
from bench.data.frequency import infer_frequency
from bench.data.kinds import kind_of
from bench.data.loading import dataset_from
from bench.registry.plugins import open_registry
from bench.registry.selection import collect_models, select_models
from bench.reports.page import Page

FEWEST_ROWS = 10
_FIT_OPTIONS = ("season", "seed", "device", "timeout")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Diagnosis(Findings):
    """The numbers, under the names that they have in the JSON, and the page that explains them."""

    page: Page
    residuals: pd.Series | None  # the model's, by date
    trace: str  # of a model that raised

    @property
    def ok(self) -> bool:
        """False if the model failed. As in a run, one that does not apply is no failure."""
        return self.model is None or self.model.status in ("ok", "skipped")

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. An undefined number is None."""
        numbers = {field.name: getattr(self, field.name) for field in fields(Findings)}
        text = to_json(numbers, inf_nan_mode="null", fallback=lambda array: array.tolist())
        return dict(json.loads(text))

    def save(self, out: str | os.PathLike[str]) -> Path:
        """Writes the page, its figures and the JSON into a folder. Returns the page's path."""
        return saving.save(self.to_dict(), self.page, Path(out))

    def __repr__(self) -> str:
        return repr(self.page)

    def _repr_markdown_(self) -> str:
        return self.page.markdown(figures=False)


def diagnose(
    dataset: str | os.PathLike[str] | pd.DataFrame | pd.Series,
    model: Any = None,
    *,
    plugins: Any = (),
    out: str | os.PathLike[str] | None = None,
    refresh: bool = False,
    verbose: bool = False,
    **options: Any,
) -> Diagnosis:
    """Tests one series, and with `model` also how that fits it.

    Args:
        dataset: A name, `"source:SYMBOL"`, a path or a DataFrame.
        model: A call such as `"arima(order=(0,1,1))"`, a class, an object or a `ModelSpec`.
        plugins: Loose `.py` files, modules with hooks, or bare specs.
        out: A folder to save the page in. Without it nothing is written.
        refresh: Download a live source again.
        verbose: Let through what the model and its libraries print.
        options: The data options of `bench.run`, and `season`, `seed`, `device` and `timeout`.

    Raises:
        InputError: For bad input. A model's fault is the status of `.model` instead.
    """
    settings = make_settings(options)
    if unused := [
        name for name in options if name not in (*DataSettings.model_fields, *_FIT_OPTIONS)
    ]:
        raise InputError(f"A diagnosis is no backtest, so it does not take {listed(unused)}.")
    calls, own_specs = ([], []) if model is None else collect_models(model)
    if len(calls) > 1 or calls == ["all"]:
        raise InputError("A diagnosis takes one model. To compare several, use `bench run`.")
    registry = open_registry(plugins, [*own_specs])
    member = select_models(calls, registry.models)[-1].member if calls else None
    if out is not None:
        saving.DIAGNOSIS.require_writable(Path(out))
    subject = _subject(dataset_from(dataset, options, registry, refresh), settings)

    fit, residuals, trace = None, None, ""
    if member:
        outcome = fit_in_worker(member, subject, settings, registry, verbose)
        fit, residuals = describe_fit(calls[0], outcome, subject, settings.seed)
        trace = getattr(outcome, "trace", "")
    found = find(subject, fit, settings.seed)
    dated = None if residuals is None else pd.Series(residuals, subject.dates[-len(residuals) :])
    page = make_page(found, subject, residuals)
    diagnosis = Diagnosis(**vars(found), page=page, residuals=dated, trace=trace)
    if out is not None:
        with kept_on_error(diagnosis):
            diagnosis.save(out)
    return diagnosis


def _subject(dataset: Dataset, settings: Settings) -> Subject:
    if len(dataset.series) > 1:
        names = [series.name for series in dataset.series]
        raise InputError(
            f"{dataset.name} has {len(names):,} series ({listed(names)}), and a diagnosis takes "
            "one. Choose it with --series."
        )
    series = dataset.series[0]
    if len(series.y) < FEWEST_ROWS:
        raise InputError(
            f"{series.name} has {counted(len(series.y), 'row')}, and a diagnosis needs "
            f"{FEWEST_ROWS}. Give it a longer period."
        )
    kind = dataset.kind or kind_of(standardised(series.y))
    frequency = infer_frequency(series.dates)
    if kind == "price":
        logged = bool(series.y.min() > 0)
    else:
        logged = kind == "level" and moves_in_proportion(series.y)
    averaged = settings.aggregate == "mean"
    season = settings.season or frequency.season
    return Subject(dataset, series, kind, frequency, season, logged, averaged)
