"""GARCH(1,1): a constant mean, and prediction intervals that follow the volatility."""

import warnings
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy as np

import bench
from bench_arch.process import Process

_MIN_ROWS = 100
# If more of the changes are zero, a fat-tailed likelihood shrinks the intervals to nothing.
_MAX_UNCHANGED = 1 / 3


@dataclass
class Garch(bench.Batched):
    """GARCH(1,1) on returns, with fat-tailed prediction intervals that follow the volatility."""

    asymmetric: Annotated[bool, "Let a fall raise the variance more than a rise (GJR)."] = True
    distribution: Annotated[
        Literal["skewt", "t", "normal"],
        "Distribution of the shocks: Hansen's skewed t, Student's t or normal.",
    ] = "skewt"
    # arch starts the variance from the first 75 changes.
    warmup: int = field(default=76, init=False)

    def fit(self, history: bench.History, task: bench.Task) -> None:
        bench.require_rows(history, _MIN_ROWS)
        is_stale = np.mean(np.diff(history.y) == 0) > _MAX_UNCHANGED
        self._distribution = "normal" if is_stale else self.distribution
        self.chosen = {"distribution": "normal"} if self._distribution != self.distribution else {}
        self._estimate(history, start=None)

    def update(self, history: bench.History, task: bench.Task) -> None:
        self._estimate(history, start=self._result and self._result.params.to_numpy())

    def _estimate(self, history: bench.History, start: bench.Floats | None) -> None:
        # The optimiser stops early unless the variance is near 1.
        self._changes = bench.Changes.fit(history)
        changes = self._changes.encode(history.y)[1:]
        self._result: Any = self._maximised(changes, start) if np.ptp(changes) else None
        self._process = Process.of(self._result) if self._result else None

    def _maximised(self, changes: bench.Floats, start: bench.Floats | None) -> Any:
        from arch import arch_model
        from arch.utility.exceptions import StartingValueWarning

        model = arch_model(changes, o=int(self.asymmetric), dist=self._distribution, rescale=False)
        shape = model.distribution.starting_values(changes)
        typical = np.array([0, 0.05, 0.05, *([0] if self.asymmetric else []), 0.9, *shape])
        with warnings.catch_warnings():
            # arch warns and uses its own start if rounding put the last estimate out of bounds.
            warnings.simplefilter("ignore", StartingValueWarning)
            for values in (start, typical):
                result = model.fit(disp="off", show_warning=False, starting_values=values)
                # The optimiser can report success at a point that is worse than its start.
                if result.loglikelihood >= model.fix(typical).loglikelihood:
                    return result
        raise ValueError("arch found no maximum of the likelihood; try distribution='normal'")

    def predict_many(
        self, history: bench.History, ends: bench.Rows, task: bench.Task
    ) -> bench.Forecast:
        changes, process, last = self._changes, self._process, history.y[ends - 1]
        shocks = np.zeros((len(ends), task.horizon, len(task.quantiles)))
        if process:
            variances = process.next_variances(changes.encode(history.y)[1:])[ends - 1]
            shocks = process.quantiles(variances, task, summed=changes.differenced)
        if changes.differenced:  # `decode` sums the steps again
            shocks = np.diff(shocks, axis=1, prepend=0)
        mean = np.full((len(ends), task.horizon), process.mean if process else 0.0)
        levels = [changes.decode(mean + level, last) for level in np.moveaxis(shocks, -1, 0)]
        return bench.Forecast(point=changes.decode(mean, last), quantiles=np.stack(levels, -1))

    def details(self) -> bench.Details:
        result, changes = self._result, self._changes
        if self._process is None:
            return bench.Details(facts={"Model": "none: the changes are constant"})
        in_logs = changes.typical is not None
        subject = "differences" if changes.differenced else "the values"
        factor = 100 if in_logs else 1
        unit = factor * changes.deviation
        units = np.array([unit, unit**2, *np.ones(len(result.params) - 2)])
        estimates = result.params.to_numpy() * units
        estimates[0] += factor * changes.mean
        family = "GJR-GARCH" if self.asymmetric else "GARCH"
        rescaling = result.nobs * np.log(unit)
        return bench.Details(
            facts={
                "Model": f"{family}(1,1), {self._distribution} shocks",
                "Fitted to": "log returns in percent" if in_logs else subject,
                "Log-likelihood": result.loglikelihood - rescaling,
                "AIC": result.aic + 2 * rescaling,
                "Persistence": self._process.persistence,
            },
            tables={
                "Coefficients": {
                    "coefficient": list(result.params.index),
                    "estimate": estimates,
                    "standard error": result.std_err.to_numpy() * units,
                }
            },
            curves={
                "Volatility": {
                    "row": np.arange(1.0, result.nobs + 1),
                    "standard deviation": result.conditional_volatility * unit,
                }
            },
        )
