"""What a model must and may have. Each member outside `Model` is optional on its own."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from bench.core.contract import Details, Forecast, History, Rows, Task


class Model(Protocol):
    def fit(self, history: History, task: Task) -> None:
        """Estimates the parameters from scratch."""

    def predict(self, history: History, task: Task) -> Forecast:
        """Forecasts from the end of `history`, which starts on the same row as the fit's did."""


class FastPathModel(Protocol):
    def predict_many(self, history: History, ends: Rows, task: Task) -> Forecast:
        """Row `i` of the result must equal `predict` on the first `ends[i]` rows."""


class UpdatableModel(Protocol):
    can_update: bool  # False after a fit turns `update` and `update_panel` off

    def update(self, history: History, task: Task) -> None:
        """Estimates the parameters again, starting from the current ones."""


class PanelModel(Protocol):
    """Fits, updates or forecasts several series at once. All are cut at the same date."""

    def fit_panel(self, histories: Sequence[History], task: Task) -> None: ...

    def update_panel(self, histories: Sequence[History], task: Task) -> None: ...

    def predict_panel(self, histories: Sequence[History], task: Task) -> Sequence[Forecast]: ...


class DescribedModel(Protocol):
    """Describes its last fit."""

    warmup: int  # the fewest rows that a forecast needs
    chosen: Mapping[str, str | float]  # what the fit selected, such as an ARIMA order

    def details(self) -> Details: ...


class CompleteModel(Model, FastPathModel, UpdatableModel, PanelModel, DescribedModel, Protocol):
    """A model with every optional member."""
