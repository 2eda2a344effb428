"""`bench.inspect`: how a dataset was read, and the checked data itself."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bench.core.contract import date_text
from bench.core.wording import counted, listed
from bench.data.adjustment import restated
from bench.data.dataset import Dataset, Series
from bench.data.frequency import infer_frequency
from bench.data.issues import size_text
from bench.data.loading import dataset_from
from bench.registry.plugins import open_registry
from bench.reports.page import Page

SHOWN = 20  # series, and flaws of each kind, on the page


class Inspection:
    """A dataset as a run would use it. Prices are as the source gave them."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self.name, self.target, self.kind = dataset.name, dataset.target, dataset.kind
        self.reading, self.notes, self.flaws = dataset.reading, dataset.notes, dataset.flaws
        self.tradable = dataset.tradable and not any(series.kind for series in dataset.series)
        self.exchange = dataset.exchange
        self.known, self.sources = dataset.known, dataset.sources
        self.covariates = tuple(dataset.series[0].covariates)
        self.frequency = infer_frequency(max((s.dates for s in dataset.series), key=len)).name

    @cached_property
    def _as_given(self) -> list[Series]:
        """With the splits back in a raw price."""
        series = []
        for each in self._dataset.series:
            if each.shares is not None:
                given = restated(
                    {**each.covariates, self.target: each.y}, self.target, 1 / each.shares
                )
                each = replace(each, y=given.pop(self.target), covariates=given)
            series.append(each)
        return series

    @cached_property
    def series(self) -> pd.DataFrame:
        """A row per series: its name, group, rows, and first and last date and value."""
        return pd.DataFrame(self._summaries())

    @cached_property
    def frame(self) -> pd.DataFrame:
        """`unique_id`, `ds`, the target under its own name, the covariates, and any `group`."""
        series = self._as_given
        sizes = [len(each.y) for each in series]
        columns = {
            "unique_id": np.repeat(np.array([each.name for each in series], object), sizes),
            "ds": np.concatenate([each.dates.values for each in series]),
            self.target: np.concatenate([each.y for each in series]),
        }
        for name in self.covariates:
            columns[name] = np.concatenate([each.covariates[name] for each in series])
        if any(each.group for each in series):
            columns["group"] = np.repeat(np.array([each.group for each in series], object), sizes)
        return pd.DataFrame(columns, copy=False)

    def to_dict(self) -> dict[str, Any]:
        """What `bench inspect --json` prints."""
        keys = "name target kind frequency tradable exchange reading covariates known sources notes"
        facts = {key: getattr(self, key) for key in keys.split()}
        facts = {key: list(v) if isinstance(v, tuple) else v for key, v in facts.items()}
        flaws = [
            {"flaw": flaw, "name": name, "date": date_text(date), "size": size}
            for flaw, name, date, size in self.flaws.itertuples(index=False)
        ]
        return facts | {"flaws": flaws, "series": self._summaries()}

    def page(self) -> Page:
        page, series = Page(self.name), self.series
        kind = self.kind or "level or stationary, as the training rows show"
        facts = {
            "Target": self.target,
            "Kind": kind + (", tradable" if self.tradable else ""),
            "Size": f"{len(series):,} series, {counted(series['rows'].sum(), 'row')}",
            "Frequency": self.frequency,
            "Covariates": listed(self.covariates, 30),
            "Groups": listed(sorted(series["group"].dropna().unique()), 12),
            "Snapshots": listed(self.sources),
        }
        pairs = [*facts.items(), *self._dataset.facts.items()]
        page.items((label[:1].upper() + label[1:], text) for label, text in pairs if text)
        shown = series.head(SHOWN).dropna(axis="columns", how="all")
        # Every digit that a person would check against the file.
        digits = dict.fromkeys(("First value", "Last value"), ",.10g")
        page.table(shown.rename(columns=lambda key: key.replace("_", " ").capitalize()), digits)
        if len(series) > SHOWN:
            page.text(f"And {len(series) - SHOWN:,} more series, which --json lists.")
        if self.notes:
            page.heading("Notes")
            page.items(self.notes)
        if len(self.flaws):
            worst = self.flaws.groupby("flaw", sort=False).head(SHOWN)
            page.heading("To check" if len(worst) == len(self.flaws) else "The worst to check")
            page.table(
                {
                    "Flaw": worst["flaw"],
                    "Series": worst["unique_id"],
                    "Date": map(date_text, worst["ds"]),
                    "Size": map(size_text, worst["flaw"], worst["size"]),
                }
            )
        return page

    def _summaries(self) -> list[dict[str, Any]]:
        return [
            {
                "name": each.name,
                "group": each.group,
                "rows": len(each.y),
                "first_date": date_text(each.dates[0]),
                "last_date": date_text(each.dates[-1]),
                "first_value": float(each.y[0]),
                "last_value": float(each.y[-1]),
            }
            for each in self._as_given
        ]

    def __repr__(self) -> str:
        return repr(self.page())

    def _repr_markdown_(self) -> str:
        return self.page().markdown()


def inspect(
    dataset: str | os.PathLike[str] | pd.DataFrame | pd.Series,
    *,
    plugins: Any = (),
    refresh: bool = False,
    **options: Any,
) -> Inspection:
    """Reads and checks a dataset as `bench.run` would, and fits nothing.

    Args:
        dataset: A name, `"source:SYMBOL"`, a path, a DataFrame or a Series.
        plugins: Loose `.py` files, modules with hooks, or bare specs.
        refresh: Take new snapshots of live sources.
        options: The command line's, such as `target="close"` or `resample="W-MON"`.
    """
    return Inspection(dataset_from(dataset, options, open_registry(plugins), refresh))
