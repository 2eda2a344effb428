"""`bench.inspect`: how a dataset was read, and the checked data itself."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bench.core.contract import PathLike, date_text
from bench.core.wording import counted, listed
from bench.data.adjustment import restated
from bench.data.dataset import Dataset
from bench.data.frequency import infer_frequency
from bench.data.issues import size_text
from bench.data.loading import dataset_from
from bench.registry.plugins import open_registry
from bench.reports.page import Page

SHOWN = 20  # the page lists this many series, and this many data issues of each type
_ENDS = np.array([0, -1])


class Inspection:
    """A dataset as a run would use it. Prices are as the source gave them."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self.name, self.target, self.kind = dataset.name, dataset.target, dataset.kind
        self.reading, self.notes, self.flaws = dataset.reading, dataset.notes, dataset.flaws
        self.tradable = dataset.tradable and not any(series.kind for series in dataset.series)
        self.exchange, self.known, self.sources = dataset.exchange, dataset.known, dataset.sources
        self.covariates = tuple(dataset.series[0].covariates)
        self.frequency = infer_frequency(max((s.dates for s in dataset.series), key=len)).name

    @cached_property
    def series(self) -> pd.DataFrame:
        """A row per series: its name, group, rows, and first and last date and value."""
        rows = []
        for each in self._dataset.series:
            values = each.y[_ENDS] * (1 / each.shares_at(_ENDS))  # with the splits put back
            dates = map(date_text, each.dates[_ENDS])
            rows.append((each.name, each.group, len(each.y), *dates, *values))
        ends = ["first_date", "last_date", "first_value", "last_value"]
        return pd.DataFrame(rows, columns=["name", "group", "rows", *ends])

    @cached_property
    def frame(self) -> pd.DataFrame:
        """`unique_id`, `ds`, the target under its own name, the covariates, and any `group`."""
        series = self._dataset.series
        sizes = [len(each.y) for each in series]
        names, groups = np.array([(each.name, each.group) for each in series], object).T
        dates = np.concatenate([each.dates.values for each in series])
        columns = {self.target: np.concatenate([each.y for each in series])}
        for name in self.covariates:
            columns[name] = np.concatenate([each.covariates[name] for each in series])
        if shares := [each.shares for each in series if each.shares is not None]:
            columns = restated(columns, self.target, 1 / np.concatenate(shares))
        if any(groups):
            columns["group"] = groups.repeat(sizes)
        return pd.DataFrame({"unique_id": names.repeat(sizes), "ds": dates, **columns}, copy=False)

    def to_dict(self) -> dict[str, Any]:
        """What `bench inspect --json` prints."""
        keys = "name target kind frequency tradable exchange reading covariates known sources notes"
        facts = {key: getattr(self, key) for key in keys.split()}
        facts = {key: list(v) if isinstance(v, tuple) else v for key, v in facts.items()}
        issues = [
            {"flaw": issue, "name": name, "date": date_text(date), "size": size}
            for issue, name, date, size in self.flaws.itertuples(index=False)
        ]
        return facts | {"flaws": issues, "series": self.series.to_dict("records")}

    def page(self) -> Page:
        page, series = Page(self.name), self.series
        kind = self.kind or "level or stationary, decided from the training rows"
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
            page.heading("Data issues" if len(worst) == len(self.flaws) else "Worst data issues")
            issues, names, dates, sizes = (worst[column] for column in worst)
            dates, sizes = map(date_text, dates), map(size_text, issues, sizes)
            page.table({"Issue": issues, "Series": names, "Date": dates, "Size": sizes})
        return page

    def __repr__(self) -> str:
        return repr(self.page())

    def _repr_markdown_(self) -> str:
        return self.page().markdown()


def inspect(
    dataset: PathLike | pd.DataFrame | pd.Series,
    *,
    plugins: Any = (),
    refresh: bool = False,
    **options: Any,
) -> Inspection:
    """Reads and checks a dataset as `bench.run` would, and fits nothing.

    Args:
        dataset: A name, `"source:SYMBOL"`, a path, a DataFrame or a Series.
        plugins: Extra plugins, as `.py` files, modules with hooks, or specs.
        refresh: Take new snapshots of live sources.
        options: Those of the command line, such as `target="close"` or `resample="W-MON"`.
    """
    return Inspection(dataset_from(dataset, options, open_registry(plugins), refresh))
