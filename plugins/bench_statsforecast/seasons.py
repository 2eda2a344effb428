"""Which seasons the library can work with."""

import bench

# The filter's state is two seasons long, so a fit that takes seconds at 52 is hopeless at 390.
MAX_ARIMA_SEASON = 60
# ETS estimates a start value for each position in the season, which stops being feasible here.
MAX_ETS_SEASON = 24


def required_season(chosen: int | None, task: bench.Task, limit: int | None) -> int:
    season = chosen or task.season
    if season < 2:  # the library would silently drop the seasonal part
        raise bench.Decline("the data has no season; give one with --season")
    if limit and season > limit:
        raise bench.Decline(f"a season of {season} is above the limit of {limit}")
    return season


def optional_season(task: bench.Task, limit: int | None) -> int:
    """The run's season, or 1 if that is too long."""
    return 1 if limit and task.season > limit else task.season
