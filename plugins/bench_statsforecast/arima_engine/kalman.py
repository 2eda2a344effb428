"""statsforecast's Kalman filter, in a form that can be paused at each cutoff and resumed.

Its fitted values look ahead: until the filter converges, each includes part of the value it fits.
"""

from __future__ import annotations

from copy import copy
from typing import Any

import numpy as np

import bench

_SETTLED = 1e-12
# statsforecast leaves a row out of the likelihood if its variance is higher than this.
_COUNTED_BELOW = 1e4


class Filter:
    """The state of an ARIMA process after some rows. Variances are relative to a shock's."""

    def __init__(self, ar: bench.Floats, ma: bench.Floats, differencing: bench.Floats) -> None:
        from statsforecast.arima import arima_like, make_arima

        system = make_arima(ar, ma, differencing)
        self._polynomials, self._filter = (ar, ma, differencing), arima_like
        self.state, self.transition = system["a"], system["T"]
        self._reading, self._shock = system["Z"], system["V"]
        self._covariance, self._next_covariance = system["P"], system["Pn"]
        self.rows, self.has_settled = 0, False
        # Near a unit root the library leaves out the first row, so its log variance is kept here.
        first_variance = self._next_covariance[0, 0]
        self.uncounted = float(np.log(first_variance)) if first_variance >= _COUNTED_BELOW else 0.0

    def copy(self) -> Filter:
        other = copy(self)
        other.state, other._covariance = self.state.copy(), self._covariance.copy()
        other._next_covariance = self._next_covariance.copy()
        return other

    def advance(self, y: bench.Floats, want_errors: bool = False) -> tuple[Any, float]:
        """Reads further rows. Gives their standardised errors and the sum of log variances."""
        state = self.state, self._covariance, self._next_covariance
        _, log_variances, _, errors = self._filter(y, *self._polynomials, *state, 0, want_errors)
        self.rows += len(y)
        if not self.has_settled:
            # The library takes the covariance of a call's first row as given.
            moved = self.transition @ self._covariance @ self.transition.T
            self._next_covariance = moved + self._shock
            self.has_settled = bool(np.abs(self._covariance).max() < _SETTLED)
        return errors, log_variances

    def shock_weights(self, horizon: int) -> bench.Floats:
        """The effect of a unit shock on its own row and the following ones."""
        return self._loadings(horizon) @ self._shock[0]

    def forecast(
        self, y: bench.Floats, ends: bench.Rows, horizon: int
    ) -> tuple[bench.Floats, bench.Floats]:
        """Advances through `y`. Gives the means and variances at each end, (ends, horizon)."""
        loadings = self._loadings(horizon + 1)[1:]
        states = np.empty((len(ends), len(self.state)))
        variances = np.tile(np.cumsum(self.shock_weights(horizon) ** 2), (len(ends), 1))
        for origin, end in enumerate(ends.tolist()):
            if end > self.rows:
                self.advance(y[self.rows : end])
            states[origin] = self.state
            if not self.has_settled:
                variances[origin] += (loadings @ self._covariance * loadings).sum(axis=1)
        return states @ loadings.T, variances

    def _loadings(self, steps: int) -> bench.Floats:
        """Row `k` turns a state into the expected value `k` rows later."""
        rows = [self._reading]
        for _ in range(steps - 1):
            rows.append(rows[-1] @ self.transition)
        return np.array(rows)
