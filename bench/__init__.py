"""Rolling-origin benchmarks of market forecasts against the random walk.

These names are the public API. Plugins import nothing else from this package.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bench.backtest.adapter import ModelAdapter
from bench.backtest.barrier import known_ahead, since, until
from bench.backtest.rolling import predict, roll, step_errors
from bench.core.columns import DEFAULT_TARGETS, EVENT_COLUMNS, MARKET_COLUMNS, column_name
from bench.core.contract import Ahead, Details, Floats, Forecast, History, Kind, Rows, Task
from bench.core.errors import Decline, InputError
from bench.core.hookspecs import hookimpl
from bench.core.protocols import Model
from bench.core.specs.commands import CommandSpec
from bench.core.specs.datasets import DatasetSpec, Layout, SourceSpec
from bench.core.specs.metrics import MetricSpec, Outcome, Portfolio
from bench.core.specs.models import ModelSpec, Preset
from bench.core.specs.tasks import Baseline, Control, ForecastOrigins, Panel, TaskSpec
from bench.registry.member import Member
from bench.registry.parameters import Count, Positive, Season, Share
from bench.reports.page import Page
from bench.toolkit.by_name import NamedNet, check_arguments, check_class
from bench.toolkit.examples import Examples, windows
from bench.toolkit.learners import Batched, Learner, Updatable, require_rows
from bench.toolkit.nets import NetLearner
from bench.toolkit.nonlinearity import nonlinearity_test
from bench.toolkit.scaling import Changes, default_covariates
from bench.toolkit.training import EarlyStopping, Net, Window, pick_device

if TYPE_CHECKING:
    from bench.commands.audit import audit
    from bench.commands.diagnose import Diagnosis, diagnose
    from bench.commands.forecast import forecast
    from bench.commands.forecast.outlook import Outlook
    from bench.commands.inspect import Inspection, inspect
    from bench.commands.publish import check_published, publish
    from bench.commands.report import report
    from bench.commands.run import run
    from bench.commands.saved_run import Run, load
    from bench.commands.score import score
    from bench.commands.study import run_study
    from bench.registry.selection import member

# These need pandas, which would take most of the time of `bench --help`.
_LAZY = {
    "Diagnosis": "bench.commands.diagnose",
    "Inspection": "bench.commands.inspect",
    "Run": "bench.commands.saved_run",
    "inspect": "bench.commands.inspect",
    "diagnose": "bench.commands.diagnose",
    "load": "bench.commands.saved_run",
    "member": "bench.registry.selection",
    "report": "bench.commands.report",
    "audit": "bench.commands.audit",
    "publish": "bench.commands.publish",
    "check_published": "bench.commands.publish",
    "forecast": "bench.commands.forecast",
    "Outlook": "bench.commands.forecast.outlook",
    "run_study": "bench.commands.study",
    "score": "bench.commands.score",
    "run": "bench.commands.run",
}

__all__ = [
    "DEFAULT_TARGETS",
    "EVENT_COLUMNS",
    "MARKET_COLUMNS",
    "Ahead",
    "Baseline",
    "Batched",
    "Changes",
    "CommandSpec",
    "Control",
    "Count",
    "DatasetSpec",
    "Decline",
    "Details",
    "Diagnosis",
    "EarlyStopping",
    "Examples",
    "Floats",
    "Forecast",
    "ForecastOrigins",
    "History",
    "InputError",
    "Inspection",
    "Kind",
    "Layout",
    "Learner",
    "Member",
    "MetricSpec",
    "Model",
    "ModelAdapter",
    "ModelSpec",
    "NamedNet",
    "Net",
    "NetLearner",
    "Outcome",
    "Outlook",
    "Page",
    "Panel",
    "Portfolio",
    "Positive",
    "Preset",
    "Rows",
    "Run",
    "Season",
    "Share",
    "SourceSpec",
    "Task",
    "TaskSpec",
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
