"""Rolling-origin benchmarks of market forecasts against the random walk.

These names are the public API. Plugins import nothing else from this package.
"""

import importlib
import typing

from bench.backtest.adapter import (
    ModelAdapter as ModelAdapter,
    predict as predict,
    roll as roll,
    step_errors as step_errors,
)
from bench.backtest.barrier import known_ahead as known_ahead, since as since, until as until
from bench.core.columns import (
    DEFAULT_TARGETS as DEFAULT_TARGETS,
    EVENT_COLUMNS as EVENT_COLUMNS,
    MARKET_COLUMNS as MARKET_COLUMNS,
    column_name as column_name,
)
from bench.core.contract import (
    Ahead as Ahead,
    Details as Details,
    Floats as Floats,
    Forecast as Forecast,
    History as History,
    Kind as Kind,
    Rows as Rows,
    Task as Task,
)
from bench.core.errors import Decline as Decline, InputError as InputError
from bench.core.hookspecs import hookimpl as hookimpl
from bench.core.protocols import Model as Model
from bench.core.specs.commands import CommandSpec as CommandSpec
from bench.core.specs.datasets import (
    DatasetSpec as DatasetSpec,
    Layout as Layout,
    SourceSpec as SourceSpec,
)
from bench.core.specs.metrics import (
    MetricSpec as MetricSpec,
    Outcome as Outcome,
    Portfolio as Portfolio,
)
from bench.core.specs.models import ModelSpec as ModelSpec, Preset as Preset
from bench.core.specs.tasks import (
    Baseline as Baseline,
    Control as Control,
    ForecastOrigins as ForecastOrigins,
    Panel as Panel,
    TaskSpec as TaskSpec,
)
from bench.registry.member import Member as Member
from bench.registry.parameters import (
    Count as Count,
    Positive as Positive,
    Season as Season,
    Share as Share,
)
from bench.reports.page import Page as Page
from bench.toolkit.by_name import (
    NamedNet as NamedNet,
    check_arguments as check_arguments,
    check_class as check_class,
)
from bench.toolkit.examples import Examples as Examples, windows as windows
from bench.toolkit.learners import (
    Batched as Batched,
    Learner as Learner,
    Updatable as Updatable,
    require_rows as require_rows,
)
from bench.toolkit.nets import (
    EarlyStopping as EarlyStopping,
    Net as Net,
    NetLearner as NetLearner,
    Window as Window,
    pick_device as pick_device,
)
from bench.toolkit.nonlinearity import nonlinearity_test as nonlinearity_test
from bench.toolkit.scaling import Changes as Changes, default_covariates as default_covariates

# bench.api needs pandas, which would take most of the time of `bench --help`.
_RESULTS = ("Run", "Outlook", "Diagnosis", "Inspection")
_COMMANDS = ("run", "report", "score", "forecast", "audit", "diagnose", "inspect", "publish")
_IN_API = (*_RESULTS, *_COMMANDS, "run_study", "load", "member", "check_published")

if typing.TYPE_CHECKING:
    from bench.api import *  # noqa: F403
else:
    _IMPORTED = [n for n, value in vars().items() if not isinstance(value, type(typing))]
    __all__ = [*_IN_API, *(name for name in _IMPORTED if not name.startswith("_"))]

    def __getattr__(name: str) -> object:
        if name not in _IN_API:
            raise AttributeError(f"module 'bench' has no attribute {name!r}")
        return getattr(importlib.import_module("bench.api"), name)

    def __dir__() -> list[str]:
        return __all__
