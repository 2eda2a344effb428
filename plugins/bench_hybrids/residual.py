"""A base model plus a second one that learns from its errors (Zhang, 2003)."""

import inspect
from dataclasses import KW_ONLY, dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np

import bench
from bench_hybrids.composite import Composite, Origins, Part, read_only, with_arguments

COVARIATE = "residual"
_MIN_ERRORS = 3
_TEST_LEVEL = 0.05


@dataclass(frozen=True, eq=False)
class Propagation:
    """How one-step errors add up to the base's error at each step.

    A forecast's error is the sum of the revisions that the base makes to it, one with each new
    row. A revision is regressed on that row's one-step error, which is exact for a linear base.
    """

    slopes: bench.Floats  # (horizon,), by steps still to go; ARIMA's psi weights
    intercepts: bench.Floats

    @classmethod
    def fit(cls, points: bench.Floats, errors: bench.Floats) -> "Propagation":
        """`errors[i]` became known between `points[i]` and `points[i + 1]`."""
        revisions = points[1:, :-1] - points[:-1, 1:]
        centred = errors - errors.mean()
        slopes = np.zeros(revisions.shape[1])
        if centred.std() > 1e-12 * np.abs(points).max():  # more than rounding
            slopes = centred @ revisions / (centred @ centred)
        intercepts = revisions.mean(axis=0) - slopes * errors.mean()
        return cls(np.append(1.0, slopes), np.append(0.0, intercepts))

    def carry(self, errors: bench.Floats) -> bench.Floats:
        """From the next one-step errors to the error at each step, both (origins, horizon)."""
        steps = np.arange(len(self.slopes))
        return errors @ np.triu(self.slopes[steps - steps[:, None]]) + self.intercepts.cumsum()


@dataclass
class Residual(Composite):
    """A base model's forecast plus a corrector's forecast of its error."""

    base: Annotated[bench.Member, "The model that forecasts the series."]
    corrector: Annotated[bench.Member, "The model that learns from the base's one-step errors."]
    _: KW_ONLY
    predicts: Annotated[
        Literal["error", "value"],
        "What the corrector forecasts: the base's 'error', or the 'value' itself, with the errors "
        "as the covariate 'residual'.",
    ] = "error"
    if_nonlinear: Annotated[
        bool,
        "Use the corrector only if the Lee-White-Granger test finds the errors non-linear, at 5%.",
    ] = False
    test_lags: Annotated[bench.Count, "Lagged errors in that test."] = 2

    def fit(self, history: bench.History, task: bench.Task) -> None:
        rows = len(history.y)
        self._base = Part(self.base, "base", 0).fit(history, task)
        self._startup = self._base.startup(rows)
        bench.require_rows(history, self._startup + _MIN_ERRORS)
        points = self._roll_base(history, np.arange(self._startup, rows + 1), task)
        errors = bench.step_errors(history.y, points, self._startup, 1)
        self._known_y, self._known_errors = history.y, errors
        self._propagation = Propagation.fit(points, errors)

        self._parts, self._corrector, self._warmup = [self._base], None, self._startup
        if self.if_nonlinear:
            # A fixed seed, so that a hybrid of models that are not random is not random either.
            self._p_value = bench.nonlinearity_test(errors, self.test_lags, seed=0).p_value
            if self._p_value >= _TEST_LEVEL:
                return
        member = _reading_errors(self.corrector) if self.predicts == "value" else self.corrector
        self._corrector = Part(member, "corrector", 1)
        self._corrector.fit(self._for_corrector(history, errors), task, "on the base's errors")
        self._parts.append(self._corrector)
        self._warmup += self._corrector.startup(len(errors))

    def update(self, history: bench.History, task: bench.Task) -> None:
        """Past errors stay as they were made, so an update costs only its new rows."""
        errors, _ = self._errors_and_points(history, np.empty(0, np.int64), task)
        self._known_y, self._known_errors = history.y, errors
        self._base.update(history, task)
        if self._corrector:
            self._corrector.update(self._for_corrector(history, errors), task)

    @property
    def warmup(self) -> int:
        return self._warmup

    def _forecast(
        self, history: bench.History, origins: Origins, task: bench.Task
    ) -> bench.Forecast:
        base, corrector = self._base, self._corrector
        if corrector is None:
            return bench.Forecast(point=base.point_of(origins.ask(base, history, task)))
        shared = origins.fast and self.predicts == "error"
        errors, point = self._errors_and_points(
            history, origins.ends if shared else origins.ends[:0], task
        )
        later = origins.without_first(self._startup)
        forecast = later.ask(corrector, self._for_corrector(history, errors), task)
        if self.predicts == "value":
            # A block without a corrector gives only points, and all blocks must give equal parts.
            only_point = self.if_nonlinear
            return bench.Forecast(point=corrector.point_of(forecast)) if only_point else forecast
        if not shared:
            point = base.point_of(origins.ask(base, history, task))
        return bench.Forecast(point=point + self._propagation.carry(corrector.point_of(forecast)))

    def _errors_and_points(
        self, history: bench.History, ends: bench.Rows, task: bench.Task
    ) -> tuple[bench.Floats, bench.Floats]:
        """The base's errors after its start-up and its forecasts at `ends`, from one pass."""
        y = history.y
        known = min(len(y), len(self._known_y))
        if not np.array_equal(y[:known], self._known_y[:known]):
            known = self._startup
        new = np.arange(known, len(y))
        rolled = np.union1d(new, ends)
        points = self._roll_base(history, rolled, task)
        new_errors = y[new] - points[rolled.searchsorted(new), 0]
        errors = np.concatenate([self._known_errors[: known - self._startup], new_errors])
        return errors, points[rolled.searchsorted(ends)]

    def _roll_base(
        self, history: bench.History, ends: bench.Rows, task: bench.Task
    ) -> bench.Floats:
        if not len(ends):
            return np.empty((0, task.horizon))
        return self._base.point_of(self._base.roll(history, ends, task))

    def _for_corrector(self, history: bench.History, errors: bench.Floats) -> bench.History:
        if self.predicts == "error":
            # A learner would difference the errors if they were of any other kind.
            later = bench.since(history, self._startup)
            return replace(later, y=read_only(errors), kind="stationary")
        if COVARIATE in history.ahead.covariates:
            raise bench.Decline(f"a column known in advance is named {COVARIATE!r}; rename it")
        return bench.since(history, self._startup, {COVARIATE: read_only(errors)})

    def _choices(self) -> dict[str, str | float]:
        if not self.if_nonlinear:
            return {}
        used = "used" if self._corrector else "left out"
        return {"nonlinearity_p": float(f"{self._p_value:.3g}"), "corrector": used}

    def _own_details(self) -> bench.Details:
        slopes = self._propagation.slopes
        if len(slopes) == 1 or self.predicts == "value":
            return bench.Details()
        table: dict[str, Any] = {
            "steps later": list(range(len(slopes))),
            "share of an error": slopes,
        }
        return bench.Details(tables={"error propagation": table})


def _reading_errors(member: bench.Member) -> bench.Member:
    """The member with the errors added to its `covariates`, if it has that parameter."""
    if "covariates" not in inspect.signature(member.factory()).parameters:
        return member
    given = member.kwargs.get("covariates") or ()
    names = (given,) if isinstance(given, str) else given
    return with_arguments(member, covariates=tuple(dict.fromkeys((*names, COVARIATE))))
