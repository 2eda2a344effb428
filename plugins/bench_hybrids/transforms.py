"""Variance-stabilising transforms around any model (Box and Cox, 1964)."""

from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass, replace
from typing import Annotated

import numpy as np
from annotated_types import Interval

import bench
from bench_hybrids.composite import Composite, Origins, Part, read_only

# With a negative power, a finite forecast could stand for an infinite value.
_POWERS = (0.0, 2.0)
_MIN_ROWS = 10


@dataclass
class _Transformed(Composite):
    """The transforms are increasing, so quantiles map through them and `p_up` is unchanged."""

    model: Annotated[bench.Member, "The model that forecasts the transformed series."]

    @abstractmethod
    def _power_and_unit(self, history: bench.History) -> tuple[float, float]: ...

    def fit(self, history: bench.History, task: bench.Task) -> None:
        _require_positive(history)
        self._power, self._unit = self._power_and_unit(history)
        self._parts = [Part(self.model).fit(self._transformed(history), task)]

    def update(self, history: bench.History, task: bench.Task) -> None:
        super().update(self._transformed(history), task)

    def _transformed(self, history: bench.History) -> bench.History:
        from scipy.special import boxcox

        _require_positive(history)
        return replace(
            history,
            y=read_only(boxcox(history.y / self._unit, self._power)),
            kind="level" if history.kind == "price" else history.kind,
        )

    def _forecast(
        self, history: bench.History, origins: Origins, task: bench.Task
    ) -> bench.Forecast:
        transformed = self._transformed(history)
        forecast = origins.ask(self._parts[0], transformed, task)
        last = origins.ends - 1

        def restored(values: bench.Floats | None) -> bench.Floats | None:
            if values is None:
                return None
            # As a ratio to the cutoff, so that no change gives exactly the last value.
            ratio = self._inverse(values.T) / self._inverse(transformed.y[last])
            return (ratio * history.y[last]).T

        return replace(
            forecast, point=restored(forecast.point), quantiles=restored(forecast.quantiles)
        )

    def _inverse(self, values: bench.Floats) -> bench.Floats:
        from scipy.special import inv_boxcox

        below_zero = values * self._power <= -1
        return np.where(below_zero, 0.0, inv_boxcox(values, self._power))


class Log(_Transformed):
    """Any model, on the logarithm of the series."""

    def _power_and_unit(self, history: bench.History) -> tuple[float, float]:
        return 0.0, 1.0


@dataclass
class BoxCox(_Transformed):
    """Any model, on a Box-Cox transform of the series."""

    _: KW_ONLY
    power: Annotated[
        Annotated[float, Interval(ge=_POWERS[0], le=_POWERS[1])] | None,
        "Box and Cox's lambda, from 0 (the logarithm) to 2. None estimates it at each fit.",
    ] = None

    def _power_and_unit(self, history: bench.History) -> tuple[float, float]:
        unit = float(np.exp(np.log(history.y).mean()))
        return _likeliest_power(history, unit) if self.power is None else self.power, unit

    def _choices(self) -> dict[str, str | float]:
        return {"power": round(self._power, 4)}


def _likeliest_power(history: bench.History, unit: float) -> float:
    """Maximum likelihood for normal changes, or for normal values if the series is stationary."""
    from scipy.optimize import minimize_scalar
    from scipy.special import boxcox

    bench.require_rows(history, _MIN_ROWS)
    if np.ptp(history.y) == 0:
        return 1.0
    y, differences = history.y / unit, int(history.kind != "stationary")
    mean_log = np.log(y[differences:]).mean()

    def spread(power: float) -> float:
        """The standard deviation in the series' own units, which accounts for the Jacobian."""
        return np.diff(boxcox(y, power), n=differences).std() * np.exp((1 - power) * mean_log)

    return float(minimize_scalar(spread, bounds=_POWERS, method="bounded").x)


def _require_positive(history: bench.History) -> None:
    if history.y.min() <= 0:
        row = int(np.argmax(history.y <= 0))
        raise bench.Decline(
            f"the transform needs positive values, and {history.name} is {history.y[row]:g} on "
            f"{history.dates[row]:%Y-%m-%d}; use the model without it"
        )
