"""What scoring needs besides the tables, and what it finds besides the scores."""

from datetime import date

from pydantic import BaseModel

from bench.specs.metrics import Topic


class Circumstances(BaseModel):
    """How the forecasts came about."""

    origins_per_year: float
    checked: bool = True  # for look-ahead, which forecasts made elsewhere are not
    own_bands: list[str] = []
    pretrained_until: dict[str, date] = {}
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
    smallest_edge: float | None
    references: dict[str, dict[str, float]]  # the metrics of always-up and of buy-and-hold
    warnings: list[str]
    notes: list[str]
