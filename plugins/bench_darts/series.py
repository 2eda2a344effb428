"""Passes rows to darts without dates. Given dates, it would fill holidays from the future."""

from typing import Any

import bench


def series_of(values: bench.Floats) -> Any:
    from darts import TimeSeries

    return TimeSeries.from_values(values)
