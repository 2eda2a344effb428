"""Several models' forecasts joined into one."""

from typing import Annotated, Literal

import numpy as np

import bench
from bench_hybrids.composite import Composite, Origins, Part, stacked
from bench_hybrids.validation import Tail, Validation

# Ridge penalties, in units of the actual moves' mean square. The smallest is 1, so that a member
# with very small forecasts cannot get a huge weight.
_PENALTIES = np.logspace(0, 6, 13)
_MIN_STACKING_ORIGINS = 10


class Stack:
    """For each step, a ridge regression of the actual move on the members' moves.

    It is shrunk towards the members' plain mean, by the penalty with the least leave-one-out error.
    """

    def __init__(self, points: bench.Floats, tail: Tail) -> None:
        from sklearn.linear_model import RidgeCV

        self._moves = tail.moves
        members, _, horizon = points.shape
        self.weights = np.full((members, horizon), 1 / members)
        self.intercepts = np.zeros(horizon)
        forecasts = tail.moves.encode(points, tail.y_cutoff)
        actuals = tail.moves.encode(tail.actual, tail.y_cutoff)
        for step in range(horizon):
            # Overlapping moves would make the leave-one-out error too small.
            apart = slice(None, None, -(step + 1))
            inputs, actual = forecasts[:, apart, step].T, actuals[apart, step]
            scale, constant = np.sqrt(np.mean(actual**2)), np.sqrt(np.mean(inputs**2))
            if len(actual) < _MIN_STACKING_ORIGINS or scale == 0:
                continue
            design = np.column_stack([inputs, np.full(len(actual), constant)])
            ridge = RidgeCV(_PENALTIES, fit_intercept=False)
            found = ridge.fit(design / scale, (actual - inputs.mean(axis=1)) / scale).coef_
            self.weights[:, step] += found[:-1]
            self.intercepts[step] = found[-1] * constant

    def point(self, points: bench.Floats, y_cutoff: bench.Floats) -> bench.Floats:
        moves = _weighted(self._moves.encode(points, y_cutoff), self.weights)
        return self._moves.decode(moves + self.intercepts, y_cutoff)


class Ensemble(Composite):
    """Several models joined by mean, median, performance weights or stacking."""

    def __init__(
        self,
        *members: Annotated[bench.Member, "Two or more models."],
        method: Annotated[
            Literal["mean", "median", "weighted", "stacking"],
            "'mean', 'median', 'weighted' by inverse validation error, or 'stacking' by a ridge "
            "regression.",
        ] = "mean",
        validation: Validation = 0.2,
        refit: Annotated[
            bool, "Fit the members again on all training rows once the weights are known."
        ] = True,
    ) -> None:
        if len(members) < 2 or not all(isinstance(each, bench.Member) for each in members):
            raise bench.InputError(
                "ensemble takes two or more models, with no list or quotes around them, "
                "as in ensemble(arima, lstm, method='weighted')."
            )
        self.members, self.method, self.validation, self.refit = members, method, validation, refit

    def fit(self, history: bench.History, task: bench.Task) -> None:
        self._stack: Stack | None = None
        self._losses: bench.Floats | None = None
        self._weights = np.full((len(self.members), task.horizon), 1 / len(self.members))
        if self.method in ("weighted", "stacking"):
            self._learn_weights(Tail(history, task, self.validation))
            if not self.refit:
                return
        self._parts = [part.fit(history, task) for part in self._unfitted()]

    def _unfitted(self) -> list[Part]:
        names = [str(member) for member in self.members]
        roles = [
            name if names.count(name) == 1 else f"{name}_{names[: number + 1].count(name)}"
            for number, name in enumerate(names)
        ]
        return [Part(member, roles[number], number) for number, member in enumerate(self.members)]

    def _learn_weights(self, tail: Tail) -> None:
        self._parts = self._unfitted()
        trials = stacked([tail.trial(part) for part in self._parts])
        self._losses = losses = tail.losses(trials)
        # Relative to the best loss, so that members with a loss of zero share all of the weight.
        merit = np.divide(losses.min(axis=0), losses, out=np.ones_like(losses), where=losses > 0)
        self._weights = merit / merit.sum(axis=0)
        if self.method == "stacking":
            if "point" not in trials:
                raise bench.Decline("stacking needs a point forecast from every member")
            self._stack = Stack(trials["point"], tail)

    def _forecast(
        self, history: bench.History, origins: Origins, task: bench.Task
    ) -> bench.Forecast:
        given = stacked([origins.ask(part, history, task) for part in self._parts])
        if self.method == "median":
            return bench.Forecast(**{name: np.median(v, axis=0) for name, v in given.items()})
        # As differences from the first member, so that equal forecasts give exactly that forecast.
        joined = {name: v[0] + _weighted(v - v[0], self._weights) for name, v in given.items()}
        if "p_up" in joined:
            joined["p_up"] = joined["p_up"].clip(0, 1)
        if self._stack:
            point = self._stack.point(given["point"], history.y[origins.ends - 1])
            if "quantiles" in joined:
                joined["quantiles"] += (point - joined["point"])[..., None]
            joined["point"] = point
        return bench.Forecast(**joined)

    def _choices(self) -> dict[str, str | float]:
        if self._losses is None:
            return {}
        weights = (self._stack.weights if self._stack else self._weights).mean(axis=1)
        return {
            part.qualified("weight"): round(float(weight), 4)
            for part, weight in zip(self._parts, weights, strict=True)
        }

    def _own_details(self) -> bench.Details:
        if self._losses is None:
            return bench.Details()
        roles, steps = [part.role for part in self._parts], np.arange(self._weights.shape[1]) + 1

        def by_step(values: bench.Floats) -> dict[str, bench.Floats]:
            return {"step": steps.tolist(), **dict(zip(roles, values, strict=True))}

        weights = by_step(self._stack.weights if self._stack else self._weights)
        if self._stack:
            weights["intercept"] = self._stack.intercepts
        return bench.Details(tables={"weights": weights, "validation loss": by_step(self._losses)})


def _weighted(values: bench.Floats, weights: bench.Floats) -> bench.Floats:
    """(members, origins, horizon, ...) summed over the members with weights (members, horizon)."""
    return np.einsum("moh...,mh->oh...", values, weights)
