"""Chooses the cutoffs and cuts them into blocks. The plan is the same for every model."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bench.core.contract import Ahead, History, Rows, Task, date_text
from bench.core.errors import InputError
from bench.core.settings import Settings
from bench.core.wording import counted, listed
from bench.data.adjustment import rebased
from bench.data.dataset import Dataset, Dates, Series
from bench.data.frequency import Frequency, infer_frequency
from bench.data.kinds import kind_of

DEFAULT_MAX_ORIGINS = 1000
MIN_TRAINING_ROWS = 2
ROWS_TO_JOIN = 250
_WEEK_NS = 7 * 24 * 3600 * 10**9


@dataclass(frozen=True, eq=False)
class Span:
    """The training rows of one series for one fit, and its origins up to the next fit."""

    history: History  # the whole series, as models see it
    start: int  # the first row that the fit sees
    ends: Rows  # how many of the series' rows are known at each origin

    @property
    def cutoffs(self) -> Dates:
        return self.history.dates.values[self.ends - 1]


@dataclass(frozen=True, eq=False)
class Tested:
    """A series that has origins."""

    series: Series
    factor: float  # models see the target multiplied by this
    spans: tuple[Span, ...]

    @property
    def history(self) -> History:
        return self.spans[0].history

    @property
    def ends(self) -> Rows:
        return np.concatenate([span.ends for span in self.spans])


@dataclass(frozen=True, eq=False)
class Plan:
    frequency: Frequency
    horizon: int
    cutoffs: Dates
    refit: int | None  # origins between fits; None means a single fit
    season: int
    window: int | None
    rows_to_join: int  # that a series needs at a refit to join the panel
    tested: tuple[Tested, ...]
    untested: tuple[History, ...]  # series with no origin; a pooled model may learn from them
    notes: tuple[str, ...]

    @property
    def origins(self) -> int:
        return len(self.cutoffs)

    @property
    def spans(self) -> list[Span]:
        return [span for tested in self.tested for span in tested.spans]

    def task(self, settings: Settings, seed: int) -> Task:
        name, device = settings.task, settings.device
        return Task(name=name, horizon=self.horizon, season=self.season, seed=seed, device=device)


def make_plan(dataset: Dataset, settings: Settings) -> Plan:
    dates = np.sort(np.concatenate([series.dates.values for series in dataset.series]))
    calendar = dates[np.append(True, dates[1:] != dates[:-1])]  # np.unique is far slower on dates
    longest = max(dataset.series, key=lambda series: len(series.y))
    if len(longest.y) < MIN_TRAINING_ROWS + settings.horizon:
        raise InputError(
            f"{dataset.name} has {counted(len(longest.y), 'row')}; horizon {settings.horizon} "
            f"needs at least {MIN_TRAINING_ROWS + settings.horizon}."
        )
    cutoffs = calendar[_cutoff_rows(calendar, settings)]
    frequency = infer_frequency(longest.dates)
    known = [int(series.dates.searchsorted(cutoffs[0], "right")) for series in dataset.series]
    # The default refit and season affect forecasts, so they use no day after the first cutoff's.
    dates = dataset.series[int(np.argmax(known))].dates
    so_far = infer_frequency(dates[: dates.searchsorted(cutoffs[0].astype("M8[D]") + 1)])
    yearly = max(1, round(so_far.rows_per_year / settings.step))
    refit = None if settings.refit == "never" else settings.refit or yearly

    # A series joins at the first refit where it has a year of history, or half of the longest's.
    needed = settings.min_history or max(MIN_TRAINING_ROWS, min(ROWS_TO_JOIN, max(known) // 2))
    survivor = max(dataset.series, key=lambda series: (series.dates.values[-1], len(series.y)))
    tested, left_out = [], []
    for series, known_rows in zip(dataset.series, known, strict=True):
        blocks = _ends_by_block(series, cutoffs, refit or len(cutoffs), needed)
        history, factor = seen_by_models(series, dataset, blocks[0][0] if blocks else known_rows)
        if (series.dates.values > cutoffs[-1]).sum() < settings.horizon:
            # No model may see that the series is about to end. These steps are never scored.
            ahead = _next_dates(series.dates.values, calendar, so_far, settings.horizon)
            rows = np.maximum(survivor.dates.values.searchsorted(ahead, "right") - 1, 0)
            columns = {name: survivor.covariates[name][rows] for name in dataset.known}
            history = replace(history, ahead=Ahead(pd.DatetimeIndex(ahead), columns))
        if blocks:
            spans = (Span(history, window_start(int(e[0]), settings.window), e) for e in blocks)
            tested.append(Tested(series, factor, tuple(spans)))
        else:
            left_out.append(history)
    if not tested:
        raise InputError(
            f"No series of {dataset.name} has both {needed} rows of history at a refit and a later "
            "row to forecast. Choose another test period, or a lower --min-history."
        )
    notes = []
    if settings.update and settings.update >= (between := min(refit or math.inf, len(cutoffs))):
        notes.append(
            f"No model was updated: --update {settings.update} is not below the "
            f"{counted(int(between), 'origin')} between fits."
        )
    if left_out:
        notes.append(
            f"Left out {counted(len(left_out), 'series', 'series')} with no origin in the test "
            f"period, or under {needed} rows at every refit: "
            f"{listed([history.name for history in left_out])}. "
            "A lower --min-history, or more frequent refits, lets shorter series in."
        )
    return Plan(
        frequency=frequency,
        horizon=settings.horizon,
        cutoffs=cutoffs,
        refit=refit,
        season=settings.season or so_far.season,
        window=settings.window,
        rows_to_join=needed,
        tested=tuple(tested),
        untested=tuple(left_out),
        notes=tuple(notes),
    )


def _cutoff_rows(calendar: Dates, settings: Settings) -> Rows:
    """The cutoffs' positions in the calendar. Each has a whole horizon of dates after it."""
    earliest, latest = MIN_TRAINING_ROWS - 1, len(calendar) - 1 - settings.horizon
    step = settings.step
    if settings.test_start:
        first = int(np.searchsorted(calendar, np.datetime64(settings.test_start, "ns"))) - 1
        if not earliest <= first <= latest:
            lowest, highest = map(date_text, pd.DatetimeIndex(calendar[[earliest + 1, latest + 1]]))
            raise InputError(
                f"--test-start must be from {lowest} to {highest} for this data, to leave rows "
                "before it to fit on and a whole horizon after it."
            )
        return np.arange(first, latest + 1, step)
    possible = (latest - earliest) // step + 1
    last_fifth = math.ceil(max(1, len(calendar) // 5) / step)
    count = settings.origins or min(last_fifth, DEFAULT_MAX_ORIGINS, possible)
    if count > possible:
        raise InputError(
            f"--origins {count} is too many: {len(calendar):,} dates allow at most {possible:,} "
            f"at horizon {settings.horizon} and step {step}."
        )
    return np.arange(latest - (count - 1) * step, latest + 1, step)


def _ends_by_block(series: Series, cutoffs: Dates, refit: int, needed: int) -> list[Rows]:
    """An origin needs only one later row. Asking for more would leave out how a series ended."""
    dates = series.dates.values
    ends = np.searchsorted(dates, cutoffs, "right")
    refit_of = np.arange(len(cutoffs)) // refit
    has_joined = ends[refit_of * refit] >= needed
    usable = has_joined & (dates[ends - 1] == cutoffs) & (ends < len(dates))
    if not usable.any():
        return []
    return np.split(ends[usable], np.flatnonzero(np.diff(refit_of[usable])) + 1)


def _next_dates(own: Dates, calendar: Dates, frequency: Frequency, horizon: int) -> Dates:
    """The dates that a series would have had after its last: the panel's, then regular ones."""
    later = calendar[calendar.searchsorted(own[-1], "right") :]
    if frequency.gap_days <= 7:  # a stock does not take on the weekends of a coin in its panel
        later = later[np.isin(later.view("i8") % _WEEK_NS, np.unique(own.view("i8") % _WEEK_NS))]
    gap = pd.Timedelta(days=frequency.gap_days).to_timedelta64()
    past_the_panel = calendar[-1] + gap * np.arange(1, horizon - len(later) + 1)
    return np.concatenate([later[:horizon], past_the_panel])


def window_start(rows: int, window: int | None) -> int:
    return max(0, rows - window) if window else 0


def seen_by_models(series: Series, dataset: Dataset, training_rows: int) -> tuple[History, float]:
    """The whole series as a history, and the factor by which its target was multiplied."""
    y, covariates, factor = rebased(series, dataset.target)
    history = History(
        name=series.name,
        group=series.group,
        kind=series.kind or dataset.kind or kind_of(y[:training_rows]),
        y=y,
        dates=series.dates,
        covariates=covariates,
        ahead=Ahead(series.dates[:0], {name: np.empty(0) for name in dataset.known}),
    )
    return history, factor
