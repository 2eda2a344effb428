"""The run metadata that scoring reads, and the findings that it stores beside the scores."""

from datetime import date

from pydantic import BaseModel

from bench.core.contract import Averaged
from bench.core.specs.metrics import Need, Topic
from bench.core.specs.tasks import Comparison


class DoubtfulInputs(BaseModel):
    """What a model read that may not have been public at the cutoff."""

    hindsight: list[str] = []  # columns that are computed from the target's later rows
    untimed: list[str] = []  # columns whose time of publication is not known
    other_series: bool = False  # whether it read other series whose closing times are not known


class RunMetadata(BaseModel):
    """Facts about how the forecasts were made, which the forecast table does not show."""

    origins_per_year: float = 0.0
    checked: bool = True  # whether checked for look-ahead; False for external forecasts
    own_intervals: list[str] = []  # the models that gave their own quantiles
    pretrained_until: dict[str, date] = {}
    doubtful_inputs: dict[str, DoubtfulInputs] = {}  # by model
    averaged: Averaged = "no"
    presumed_prices: list[str] = []  # series of no stated kind that move as a traded price does
    warnings: list[str] = []  # about the data in the test period


class MetricRecord(BaseModel):
    name: str
    summary: str
    headline: bool
    topic: Topic = "errors"
    style: str | None = None


class TaskRecord(BaseModel):
    """The fields of a `TaskSpec` that a board reads."""

    score: str
    comparison: Comparison
    loss_name: str
    mean_name: str
    needs: Need


class Findings(BaseModel):
    """What a board needs besides the scores, so that it is rebuilt without forecasts or plugins."""

    task: TaskRecord
    metrics: list[MetricRecord]
    baselines: list[str]  # several if the series are of different kinds
    default_baselines: list[str]  # the task's, which --baseline may have replaced
    baseline_title: str
    baseline_reason: str
    without_loss: list[str]  # the models that lack the part of a forecast that the task needs
    risk_free: float = 0.0  # the mean annual rate that cash earned
    smallest_edge: float | None  # the smallest improvement that the test can detect
    references: dict[str, dict[str, float]]  # the metrics of always-up and of buy-and-hold
    warnings: list[str]
    notes: list[str]
