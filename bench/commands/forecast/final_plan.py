"""The plan of one more origin, on the data's last date."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from bench.backtest.plan import Plan, Span, Tested, seen_by_models, window_start
from bench.core.contract import Ahead, date_text
from bench.core.errors import InputError
from bench.core.wording import counted, listed
from bench.data.covariates import calendar_columns
from bench.data.dataset import Dataset


def plan_ahead(backtest: Plan, dataset: Dataset) -> Plan:
    """Models see each series as they did in the backtest. The notes say how the steps are dated."""
    from bench.data.future_dates import next_dates  # its calendars are slow to import

    derived = calendar_columns(pd.DatetimeIndex([]), backtest.frequency)
    if unknown := [name for name in dataset.known if name not in derived]:
        raise InputError(
            f"The values of {listed(unknown)} after the data's end are not known. "
            "Leave --known out; models still see the past of every column."
        )
    last = max(series.dates[-1] for series in dataset.series)
    first_ends = {each.series.name: int(each.ends[0]) for each in backtest.tested}
    tested, left_out, rules = [], [], defaultdict(list)
    for series in dataset.series:
        rows = len(series.y)
        history, factor = seen_by_models(series, dataset, first_ends.get(series.name, rows))
        if series.dates[-1] < last or rows < backtest.rows_to_join:
            left_out.append(history)
            continue
        try:
            dating = next_dates(series.dates, backtest.horizon, dataset.exchange)
        except (OverflowError, pd.errors.OutOfBoundsDatetime, pd.errors.OutOfBoundsTimedelta):
            raise InputError("The steps would end after 2262. Give a shorter --horizon.") from None
        rules[dating.rule].append(series.name)
        calendar = calendar_columns(dating.dates, backtest.frequency)
        ahead = Ahead(dating.dates, {name: calendar[name] for name in dataset.known})
        start = window_start(rows, backtest.window)
        span = Span(replace(history, ahead=ahead), start, np.array([rows]))
        tested.append(Tested(series, factor, (span,)))

    wanted = f"both a row on {date_text(last)} and {backtest.rows_to_join} rows in all"
    if not tested:
        raise InputError(f"No series has {wanted}. Choose some with --series, or give --end.")
    notes = [f"The steps of {listed(names)} are dated by {rule}." for rule, names in rules.items()]
    if left_out:
        notes.append(
            f"Left out {counted(len(left_out), 'series', 'series')} without {wanted}: "
            f"{listed([history.name for history in left_out])}. Forecast each alone with --series."
        )
    return replace(
        backtest,
        cutoffs=np.array([last.to_datetime64()]),
        refit=None,
        tested=tuple(tested),
        untested=tuple(left_out),
        notes=tuple(notes),
    )
