"""Puts the bars of all series, files and sheets in one time zone."""

import numpy as np
import pandas as pd

import bench

OFFSET = "UTC offset"  # a column of minutes east of UTC, or of the names of time zones
_DAY_NS = 86_400 * 10**9


def common_clock(frame: pd.DataFrame) -> pd.Series:
    """The frame's `ds` in local time if that orders all bars correctly, and otherwise in UTC."""
    nanoseconds = frame["ds"].to_numpy().view(np.int64)
    has_time = nanoseconds // _DAY_NS * _DAY_NS != nanoseconds  # quicker than a remainder
    if not has_time.any():
        return frame["ds"]
    bars = frame[["ds"]].assign(series=frame.get("unique_id", ""), zone=frame.get(OFFSET, np.nan))
    # Daily bars that are stamped at midnight are dates, whatever their zone.
    shares = pd.Series(has_time).groupby(bars["series"], observed=True).transform("mean")
    bars = bars[shares > 1 / 3]
    offsets = pd.to_numeric(bars["zone"], errors="coerce")
    if offsets.isna().any():
        _refuse_unknown_clocks(bars, offsets)
        _refuse_repeated_hour(frame)
        return frame["ds"]
    utc = bars["ds"] - pd.to_timedelta(offsets, unit="min")
    order = np.argsort(utc.to_numpy(), kind="stable")
    steps = [np.sign(np.diff(times.to_numpy(np.int64)[order])) for times in (utc, bars["ds"])]
    is_shared = offsets.max() - offsets.min() <= 60 and np.array_equal(*steps)
    return frame["ds"] if is_shared else utc.reindex(frame.index).fillna(frame["ds"])


def _refuse_unknown_clocks(bars: pd.DataFrame, offsets: pd.Series) -> None:
    """Without offsets, the series must all name one time zone, or all name none."""
    zones = bars["zone"].astype(object).fillna("no time zone").mask(offsets.notna(), "a UTC offset")
    counts = bars["series"].groupby(zones).nunique()
    if offsets.notna().any() or counts.max() < bars["series"].nunique():
        firsts = bars.groupby(zones).head(1)
        found = [f"{bar.series} {bar.ds} has {zones[bar.Index]}" for bar in firsts[:2].itertuples()]
        raise bench.InputError(
            f"its bars may be in different time zones: {' and '.join(map(str.strip, found))}. Give "
            "every time its UTC offset, or convert them all to one time zone."
        )


def _refuse_repeated_hour(frame: pd.DataFrame) -> None:
    keys = frame.columns.intersection(["unique_id", "ds"])
    repeats = frame[frame.duplicated(keys, keep=False)].drop_duplicates()
    times = repeats["ds"][repeats.duplicated(keys)]
    if len(times) and (times.dt.hour.between(1, 3) & (times.dt.day_name() == "Sunday")).all():
        raise bench.InputError(
            f"it has two bars for {times.iloc[0]}, as when the clocks go back at the end of "
            "daylight saving time. Export the times in UTC, or with their UTC offsets."
        )
