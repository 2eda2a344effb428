"""What scoring needs besides the tables, and what it finds besides the scores."""

from datetime import date

from pydantic import BaseModel

from bench.core.contract import Averaged
from bench.core.specs.metrics import Topic


class DoubtfulInputs(BaseModel):
    """What a model read that may not have been public at the cutoff."""

    hindsight: list[str] = []  # columns that are computed from the target's later rows
    untimed: list[str] = []  # columns whose time of publication is not known
    other_series: bool = False  # of a panel whose closing times are not known


class RunMetadata(BaseModel):
    """How the forecasts came about."""

    origins_per_year: float
    checked: bool = True  # for look-ahead, which forecasts made elsewhere are not
    own_intervals: list[str] = []
    pretrained_until: dict[str, date] = {}
    doubtful_inputs: dict[str, DoubtfulInputs] = {}  # by model
    averaged: Averaged = "no"
    presumed_prices: list[str] = []  # series of no stated kind that move as a traded price does
    warnings: list[str] = []  # of the data in the test period


class MetricRecord(BaseModel):
    name: str
    summary: str
    headline: bool
    topic: Topic
    style: str | None


class Findings(BaseModel):
    """Kept so that a board can be rebuilt without its forecasts or its metric plugins."""

    metrics: list[MetricRecord]
    baselines: list[str]  # two if only some series are stationary
    without_errors: list[str] = []  # the models that give only the chance of a rise
    risk_free: float = 0.0  # the mean annual rate that cash earned
    smallest_edge: float | None
    references: dict[str, dict[str, float]]  # the metrics of always-up and of buy-and-hold
    warnings: list[str]
    notes: list[str]
