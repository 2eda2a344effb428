"""Least squares on lagged changes: of the target alone, or of it and its covariates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

import bench
from bench_darts.series import series_of

# The ridge penalty, as a share of a column's variance. Without it, an open that nearly equals the
# last close gets huge coefficients, which wreck the forecast on the day that the two differ.
_RIDGE = 0.01
_ROWS_PER_COEFFICIENT = 5
_EXAMPLES_AT_ONCE = 50_000


@dataclass
class Linear(bench.Updatable):
    """Least-squares regression of the next return on the last few."""

    window: Annotated[bench.Count, "Number of lagged returns in the regression."] = 5

    def train(self, examples: bench.Examples, task: bench.Task) -> None:
        from darts.models import SKLearnModel
        from sklearn.linear_model import LinearRegression, Ridge

        self._ridge = _RIDGE if examples.channels > 1 else 0.0
        penalty = self._ridge * examples.weights.sum()
        model = SKLearnModel(self.window, model=Ridge(penalty) if penalty else LinearRegression())
        tables, weights = zip(*examples.stretches(), strict=True)
        model.fit([*map(series_of, tables)], sample_weight=[*map(series_of, weights)])
        equations = model.model.estimators_ if examples.channels > 1 else [model.model]
        # (1 + window * channels, channels)
        self._coefficients = np.column_stack([np.append(e.intercept_, e.coef_) for e in equations])
        self._products, self._count = _products(examples), len(examples)

    def revise(self, examples: bench.Examples, new_rows: int, task: bench.Task) -> None:
        """Adds the new rows to the normal equations, which gives what a new fit would."""
        self._products += _products(examples)
        self._count += len(examples)
        terms = len(self._coefficients)
        self._coefficients = self._inverse() @ self._products[:terms, terms:]

    def step(self, recent: bench.Floats) -> bench.Floats:
        return _design(recent) @ self._coefficients

    def details(self) -> bench.Details:
        terms, own = len(self._coefficients), self._coefficients[:, 0]
        to_error = np.append(-own, 1.0)
        squares = to_error @ self._products[: terms + 1, : terms + 1] @ to_error
        inverse = self._inverse()
        spread = np.diag(inverse @ self._products[:terms, :terms] @ inverse)
        lags = range(self.window, 0, -1)
        table = {
            "term": ["intercept", *(f"{n} lag {lag}" for lag in lags for n in self.channel_names)],
            "coefficient": own,
            "standard error": np.sqrt(abs(spread * squares) / max(self._count - terms, 1)),
        }
        return bench.Details(facts={"examples": self._count}, tables={"coefficients": table})

    def _inverse(self) -> bench.Floats:
        terms = len(self._coefficients)
        penalty = self._ridge * self._products[0, 0] * np.diag(np.arange(terms) > 0)
        return np.linalg.pinv(self._products[:terms, :terms] + penalty, hermitian=True)


@dataclass
class Var(Linear):
    """A vector autoregression of the target's returns and its covariates' changes."""

    window: Annotated[bench.Count, "Lags of each column."] = 2
    covariates: Annotated[
        tuple[str, ...] | str, "Other columns. Default: all that vary and differ from the target."
    ] = ()

    def columns(self, histories: Sequence[bench.History]) -> Sequence[str]:
        names = super().columns(histories) or [
            name
            for name in bench.default_covariates(histories[0])
            if any(_is_informative(h, name) for h in histories)
        ]
        if not names:
            raise bench.Decline("needs a covariate that varies and differs from the target")
        longest = max(histories, key=lambda history: len(history.y))
        bench.require_rows(longest, _ROWS_PER_COEFFICIENT * self.window * (1 + len(names)))
        self.chosen = {"covariates": ", ".join(names)}
        return names


def _is_informative(history: bench.History, name: str) -> bool:
    values = history.covariates[name]
    known = np.isfinite(values)
    return len(np.unique(values[known])) > 1 and not np.array_equal(values[known], history.y[known])


def _design(recent: bench.Floats) -> bench.Floats:
    return np.column_stack([np.ones(len(recent)), recent.reshape(len(recent), -1)])


def _products(examples: bench.Examples) -> bench.Floats:
    """The weighted cross products of the regressors and the next row."""
    total = np.zeros(())
    for start in range(0, len(examples), _EXAMPLES_AT_ONCE):
        part = examples[start : start + _EXAMPLES_AT_ONCE]
        columns = np.column_stack([_design(part.inputs), part.table[part.rows]])
        total = total + columns.T @ (columns * part.weights[:, None])
    return total
