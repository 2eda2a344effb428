"""Rolling-origin benchmarks of market forecasts against the random walk.

These names are the public API. Plugins import nothing else from this package.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bench.contract import Ahead, Details, Floats, Forecast, History, Kind, Model, Rows, Task
from bench.data.columns import DEFAULT_TARGETS, EVENT_COLUMNS, MARKET_COLUMNS, column_name
from bench.errors import Decline, InputError
from bench.hookspecs import hookimpl
from bench.models.member import Member
from bench.models.parameters import Count, Positive, Season, Share
from bench.pages.page import Page
from bench.specs.commands import CommandSpec
from bench.specs.datasets import DatasetSpec, Layout, SourceSpec
from bench.specs.metrics import MetricSpec, Outcome, Portfolio
from bench.specs.models import ModelSpec, Preset
from bench.toolkit.by_name import NamedNet, check_arguments, check_class
from bench.toolkit.changes import Changes, windows
from bench.toolkit.channels import default_covariates
from bench.toolkit.examples import Examples
from bench.toolkit.learners import Batched, Learner, Updatable, require_rows
from bench.toolkit.nets import NetLearner
from bench.toolkit.nonlinearity import nonlinearity_test
from bench.toolkit.rolling import known_ahead, predict, roll, since, step_errors, until
from bench.toolkit.training import EarlyStopping, Net, Window, pick_device

if TYPE_CHECKING:
    from bench.api import load, report, run
    from bench.auditing import audit
    from bench.data.inspection import Inspection, inspect
    from bench.diagnosis.api import Diagnosis, diagnose
    from bench.forecasting import forecast
    from bench.forecasting.outlook import Outlook
    from bench.models.named import member
    from bench.outside import score
    from bench.publishing import check_published, publish
    from bench.runs.run import Run
    from bench.studies import run_study

# These need pandas, which would take most of the time of `bench --help`.
_LAZY = {
    "Diagnosis": "bench.diagnosis.api",
    "Inspection": "bench.data.inspection",
    "Run": "bench.runs.run",
    "inspect": "bench.data.inspection",
    "diagnose": "bench.diagnosis.api",
    "load": "bench.api",
    "member": "bench.models.named",
    "report": "bench.api",
    "audit": "bench.auditing",
    "publish": "bench.publishing",
    "check_published": "bench.publishing",
    "forecast": "bench.forecasting",
    "Outlook": "bench.forecasting.outlook",
    "run_study": "bench.studies",
    "score": "bench.outside",
    "run": "bench.api",
}

__all__ = [
    "DEFAULT_TARGETS",
    "EVENT_COLUMNS",
    "MARKET_COLUMNS",
    "Ahead",
    "Batched",
    "Changes",
    "CommandSpec",
    "Count",
    "DatasetSpec",
    "Decline",
    "Details",
    "Diagnosis",
    "EarlyStopping",
    "Examples",
    "Floats",
    "Forecast",
    "History",
    "InputError",
    "Inspection",
    "Kind",
    "Layout",
    "Learner",
    "Member",
    "MetricSpec",
    "Model",
    "ModelSpec",
    "NamedNet",
    "Net",
    "NetLearner",
    "Outcome",
    "Outlook",
    "Page",
    "Portfolio",
    "Positive",
    "Preset",
    "Rows",
    "Run",
    "Season",
    "Share",
    "SourceSpec",
    "Task",
    "Updatable",
    "Window",
    "audit",
    "check_arguments",
    "check_class",
    "check_published",
    "column_name",
    "default_covariates",
    "diagnose",
    "forecast",
    "hookimpl",
    "inspect",
    "known_ahead",
    "load",
    "member",
    "nonlinearity_test",
    "pick_device",
    "predict",
    "publish",
    "report",
    "require_rows",
    "roll",
    "run",
    "run_study",
    "score",
    "since",
    "step_errors",
    "until",
    "windows",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module 'bench' has no attribute {name!r}")
        return getattr(import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return __all__
