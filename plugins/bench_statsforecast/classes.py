"""The library's classes and what each needs, so that a name is checked without importing it."""

from dataclasses import dataclass

import bench
from bench_statsforecast.seasons import MAX_ETS_SEASON
from bench_statsforecast.units import SMALLEST_MOVE, SMALLEST_THETA_MOVE


@dataclass(frozen=True)
class Needs:
    season: bool = False  # whether the model requires a season
    max_season: int | None = None
    smallest_move: float | None = SMALLEST_MOVE  # None if an argument is in the target's units
    refits: bool = False  # whether to refit at every origin, although it has a `forward`


ARIMAS = ("ARIMA", "AutoARIMA", "AutoRegressive")

_GROUPS = {
    Needs(): """ADIDA AutoMFLES AutoTBATS CrostonClassic CrostonOptimized CrostonSBA
        HistoricAverage IMAPA MFLES Naive RandomWalkWithDrift SimpleExponentialSmoothing
        SimpleExponentialSmoothingOptimized TBATS TSB UCM WindowAverage ZeroModel""",
    # Without a refit, its seasonal forms can be off by half the level only one row later.
    Needs(refits=True): "AutoCES",
    Needs(season=True): """ConformalSeasonalPool MSTL SeasonalExponentialSmoothing
        SeasonalExponentialSmoothingOptimized SeasonalNaive SeasonalWindowAverage""",
    Needs(max_season=MAX_ETS_SEASON): "AutoETS Holt",
    Needs(season=True, max_season=MAX_ETS_SEASON): "HoltWinters",
    Needs(smallest_move=SMALLEST_THETA_MOVE): """AutoTheta DynamicOptimizedTheta DynamicTheta
        OptimizedTheta Theta""",
    Needs(smallest_move=None): "ConstantModel",
}
NEEDS = {name: needs for needs, names in _GROUPS.items() for name in names.split()}

_RANDOM_MEAN = "gives a random draw as its mean and uses the variance as a width. Use garch"
REFUSED = {
    "ARCH": _RANDOM_MEAN,
    "GARCH": _RANDOM_MEAN,
    "NaNModel": "gives no forecast. Name another class",
    "SklearnModel": "needs an estimator object and future covariates. Use the model sarimax",
}


def check_name(name: str) -> bool:
    if name in REFUSED:
        raise bench.InputError(f"statsforecast's {name} {REFUSED[name]}")
    bench.check_class("statsforecast", name, (*ARIMAS, *NEEDS))
    return True
