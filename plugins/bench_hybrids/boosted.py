"""AdaBoost.R2 (Drucker, 1997) over any model that takes sample weights."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np

import bench
from bench_hybrids.composite import Composite, Origins, Part, read_only, stacked
from bench_hybrids.validation import Moves

_MIN_ERRORS = 10


@dataclass
class Boosted(Composite):
    """AdaBoost for regression: each round weighs most what the last one got wrong."""

    model: Annotated[bench.Member, "A model that takes sample weights."]
    _: KW_ONLY
    rounds: Annotated[bench.Count, "Most fits of the model."] = 10
    learning_rate: Annotated[bench.Positive, "How far a round shifts the weights."] = 1.0
    loss: Annotated[
        Literal["linear", "square", "exponential"],
        "How an error counts, as a share of the largest: 'linear', 'square' or 'exponential'.",
    ] = "linear"

    def __post_init__(self) -> None:
        if not any(member.spec.takes_weights for member in self.model.family()):
            raise bench.InputError(
                f"boosted needs a model that takes sample weights, and {self.model} does not, so "
                "every round would be the same. Use one such as linear, mlp or lstm. A model of "
                "your own must use history.weights and say ModelSpec(takes_weights=True)."
            )

    def fit(self, history: bench.History, task: bench.Task) -> None:
        self._parts, self._votes, self._losses, self._emphases = [], [], [], []
        # A factor on each row's weight. It stays 1 for the start-up rows, which have no error.
        emphasis = np.ones(len(history.y))
        for number in range(self.rounds):
            weighted = _emphasised(history, emphasis)
            part = Part(self.model, f"round_{number + 1}", number).fit(weighted, task)
            losses = self._row_losses(part, history, task)
            scored = slice(len(history.y) - len(losses), None)
            loss = float(np.average(losses, weights=np.asarray(weighted.weights)[scored]))
            is_last = not 0 < loss < 0.5  # perfect, or no better than chance
            if loss >= 0.5 and self._parts:
                break
            odds = loss / (1 - loss) if not is_last else 1.0
            self._parts.append(part)
            self._votes.append(1.0 if is_last else -self.learning_rate * float(np.log(odds)))
            self._losses.append(loss)
            self._emphases.append(emphasis.copy())
            if is_last:
                break
            # Relative to the worst row, so that the factors cannot all underflow.
            emphasis[scored] *= odds ** ((losses.max() - losses) * self.learning_rate)
            emphasis[scored] /= emphasis[scored].mean()

    def _row_losses(self, part: Part, history: bench.History, task: bench.Task) -> bench.Floats:
        """The one-step errors after the start-up, each between 0 and 1."""
        y = history.y
        startup = part.startup(len(y))
        bench.require_rows(history, startup + _MIN_ERRORS)
        ends = np.arange(startup, len(y))
        if isinstance(model := part.adapter.model, bench.Learner) and model.lead(task) == 1:
            task = replace(task, horizon=1)  # other models need the horizon of their fit
        point = part.point_of(part.roll(history, ends, task))[:, 0]
        errors = np.abs(y[ends] - point) / Moves.fit(history).unit(y[ends - 1])[:, 0]
        shares = errors / (errors.max() or 1.0)
        return {"linear": shares, "square": shares**2, "exponential": -np.expm1(-shares)}[self.loss]

    def update(self, history: bench.History, task: bench.Task) -> None:
        for part, emphasis in zip(self._parts, self._emphases, strict=True):
            part.update(_emphasised(history, emphasis), task)

    def _forecast(
        self, history: bench.History, origins: Origins, task: bench.Task
    ) -> bench.Forecast:
        given = stacked([origins.ask(part, history, task) for part in self._parts])
        medians = {
            name: np.quantile(values, 0.5, axis=0, weights=self._votes, method="inverted_cdf")
            for name, values in given.items()
        }
        return bench.Forecast(**medians)

    def _choices(self) -> dict[str, str | float]:
        return {"rounds": len(self._parts)}

    def _own_details(self) -> bench.Details:
        rounds = list(range(1, len(self._parts) + 1))
        table: dict[str, Any] = {
            "round": rounds,
            "weighted loss": self._losses,
            "vote": self._votes,
        }
        return bench.Details(tables={"rounds": table})


def _emphasised(history: bench.History, emphasis: bench.Floats) -> bench.History:
    """Rows that came after the fit get the mean emphasis, which is 1."""
    weights = np.pad(emphasis, (0, len(history.y) - len(emphasis)), constant_values=1.0)
    given = 1.0 if history.weights is None else history.weights
    return replace(history, weights=read_only(weights * given))
