"""The spec with which a plugin registers a task: the question that a board answers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, get_args

import numpy as np

from bench.core.contract import Floats, Forecast, Kind, Rows
from bench.core.specs.metrics import Need, Outcome, Topic
from bench.core.specs.rules import is_identifier, one_of, require

Comparison = Literal["ratio", "root ratio", "difference"]


@dataclass(frozen=True, eq=False)
class Panel:
    """One model's results on all series. The origins of the series are concatenated in order."""

    outcomes: Sequence[Outcome]
    date: Rows  # (origins,): the position of each cutoff among the panel's dates

    def stack(self, function: Callable[[Outcome], Floats]) -> Floats:
        """Applies `function` to each series, and joins the results along their first axis."""
        return np.concatenate([function(outcome) for outcome in self.outcomes])


@dataclass(frozen=True, eq=False)
class ForecastOrigins:
    """One series up to its last cutoff. Origin `i` knows only the first `ends[i]` rows."""

    y: Floats
    ends: Rows
    kind: Kind
    is_return: bool  # whether up means above zero


Adaptation = Callable[[Forecast, ForecastOrigins], Forecast]


@dataclass(frozen=True)
class Baseline:
    """The model to beat on series of these `kinds`, and its description on the board."""

    model: str
    title: str
    _: KW_ONLY
    kinds: tuple[Kind, ...] = get_args(Kind)
    reason: str = ""
    adapt: Adaptation | None = None  # for this model, in place of the task's


@dataclass(frozen=True)
class Control:
    """A further forecast that a winner must beat, or its verdict is `unverified`."""

    flag: str  # the short name of the cause, for the scores
    text: str  # the cause and how to resolve it, for the board
    forecast: Callable[[Outcome], Outcome]  # builds the control's outcome from the model's


@dataclass(frozen=True)
class TaskSpec:
    """A forecasting task: the loss to test, and the baselines to test it against.

    Attributes:
        loss: Gives a value per date, (dates,), or one per forecast, (origins, horizon), which
            bench averages. Lower is better. Nothing is scored where the baseline's is NaN.
        baselines: Each series is compared with the first whose `kinds` include its own.
        score: The column that compares a model's mean loss with the baseline's.
        comparison: How `score` compares them. A loss that can be negative needs `"difference"`.
        loss_name: The name of the loss in the board's sentences, such as "absolute error".
        mean_name: What `score` compares, such as "MAE".
        loss_note: A further sentence for the board's definition of `score`.
        needs: The part of a forecast that the loss reads. A model without it is `untested`.
        adapt: Turns a model's forecasts of one series into what the task needs, or raises
            `Decline`. Row `i` of the result may use only what origin `i` knows.
        rivals: Further models that are added to every run.
        topics: The topics whose metrics are computed by default.
        metrics: The metrics that follow `score` in the main table.
        controls: Further forecasts that a winner must beat, or its verdict is `unverified`.
        distance: The loss that the model would have if the baseline's forecast came true. With
            it, a board states the smallest improvement that it can detect.
        credible_gain: A larger improvement on traded prices is `unverified`. None sets no limit.
    """

    name: str
    loss: Callable[[Panel], Floats]
    baselines: Sequence[Baseline]
    _: KW_ONLY
    summary: str = ""
    score: str = "rel_loss"
    comparison: Comparison = "ratio"
    loss_name: str = "loss"
    mean_name: str = "mean loss"
    loss_note: str = ""
    needs: Need = "point"
    adapt: Adaptation | None = None
    rivals: tuple[str, ...] = ()
    topics: tuple[Topic, ...] = get_args(Topic)
    metrics: tuple[str, ...] = ()
    controls: Sequence[Control] = ()
    distance: Callable[[Panel], Floats] | None = None
    credible_gain: float | None = 0.07

    def __post_init__(self) -> None:
        covered = {kind for each in self.baselines for kind in getattr(each, "kinds", ())}
        require(
            self,
            name=(is_identifier(self.name) and self.name.islower(), "a lower-case identifier"),
            loss=(callable(self.loss), "a function"),
            baselines=(covered == set(get_args(Kind)), "a list with a Baseline for every kind"),
            score=(is_identifier(self.score) and self.score.islower(), "a lower-case identifier"),
            comparison=one_of(self.comparison, get_args(Comparison)),
            needs=one_of(self.needs, ("point", "p_up", "bands")),
            topics=(set(self.topics) <= set(get_args(Topic)), f"a tuple from {get_args(Topic)}"),
        )

    def models_for(self, kinds: Iterable[Kind]) -> list[str]:
        """The models that are added to every run on series of these kinds."""
        return [*self.rivals, *sorted({self.baseline_for(kind).model for kind in kinds})]

    def baseline_for(self, kind: Kind) -> Baseline:
        return next(baseline for baseline in self.baselines if kind in baseline.kinds)
