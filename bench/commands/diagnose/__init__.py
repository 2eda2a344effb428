"""`bench diagnose`: a first look at one series, and at how a model fits it.

Each topic has one module, which computes its statistics and adds its section to the page.
"""

import json
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic_core import to_json

from bench.backtest.results import Problem
from bench.commands.diagnose import covariate_tests, orders, patterns, plots, seasons, stationarity
from bench.commands.diagnose.fitting import Fitted, add_model_section, assess, fit_in_worker
from bench.commands.diagnose.subject import Subject
from bench.core.contract import PathLike, date_text
from bench.core.errors import InputError
from bench.core.folders import FolderKind, kept_on_error, read_marker
from bench.core.settings import make_settings
from bench.core.settings.data import DataSettings
from bench.core.wording import listed
from bench.data.loading import dataset_from
from bench.registry.model_selection import select_one
from bench.registry.plugins import open_registry
from bench.reports.page import Page
from bench.toolkit.nonlinearity import MOST_ROWS

_FEW_ROWS = 100
_OPTIONS = (*DataSettings.model_fields, "season", "seed", "device", "timeout")
_PAGE, _NUMBERS, _FORMAT = "diagnosis.md", "diagnosis.json", "bench-diagnosis"

DIAGNOSIS = FolderKind("diagnosis", lambda at: read_marker(at / _NUMBERS, _FORMAT).get("files", ()))


class Diagnosis:
    """The statistics, under the names that they have in the JSON, and a page that explains them."""

    def __init__(self, subject: Subject, label: str, fitted: Fitted | Problem | None) -> None:
        self.dataset = subject.dataset.name
        self.series = subject.series.name
        self.target = subject.dataset.target
        self.kind = subject.kind
        self.frequency = subject.frequency.name
        self.season = subject.season
        self.rows = len(subject.y)
        self.first_date, self.last_date = map(date_text, subject.dates[[0, -1]])
        forms = {name: stationarity.Form(values, subject) for name, values in subject.forms.items()}
        self.levels, self.differences = forms["levels"], forms["differences"]
        self.log_returns = forms.get("log returns")
        d = stationarity.differences_needed(subject, self.levels, forms[subject.changes_name])
        studied = subject.changes_name if d else "levels"
        self.studied = studied.replace(" ", "_")
        self.seasonality = seasons.seasonality(subject, subject.forms[studied])
        self.covariates = covariate_tests.compare_all(subject)
        self.orders = orders.suggest(subject, d, self.seasonality)
        fit, residuals = assess(label, fitted, subject) if fitted else (None, None)
        self.model = fit
        self.notes = subject.dataset.notes
        self._numbers = dict(vars(self))  # the attributes below are not in the JSON
        self.residuals = residuals  # the model's, by date
        self.trace = fitted.trace if isinstance(fitted, Problem) else ""  # the model's traceback

        self.page = page = Page(f"Diagnosis of {self.series}")
        _introduce(page, subject)
        if self.levels.deviation:
            stationarity.add_section(page, subject, forms, studied)
            if forms[studied].correlogram:
                patterns.add_section(page, subject, forms, studied)
                seasons.add_section(page, subject, self.seasonality, studied)
            covariate_tests.add_section(page, subject, self.covariates, differenced=d > 0)
            orders.add_section(page, subject, self.orders)
        else:
            page.text(f"Every value is {subject.y[0]:,.6g}, so nothing can be tested.", strong=True)
        if self.model:
            add_model_section(page, subject, self.model, residuals)

    @property
    def ok(self) -> bool:
        """False if the model failed. As in a run, a skipped model is not a failure."""
        return self.model is None or self.model.status in ("ok", "skipped")

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. An undefined number is None."""
        return dict(json.loads(to_json(self._numbers, inf_nan_mode="null", fallback=_serialisable)))

    def save(self, out: PathLike) -> Path:
        """Writes the page, its figures and the JSON into a folder. Returns the page's path."""
        files = [_NUMBERS, _PAGE, *(chart.path for chart in self.page.charts)]
        stored = json.dumps({"format": _FORMAT, "files": files, **self.to_dict()}, indent=2)

        def fill(new: Path, _: Path) -> None:
            (new / _NUMBERS).write_text(stored + "\n", encoding="utf-8")
            self.page.save(new / _PAGE)

        DIAGNOSIS.write(Path(out), fill)
        return Path(out).expanduser() / _PAGE

    def __repr__(self) -> str:
        return repr(self.page)

    def _repr_markdown_(self) -> str:
        return self.page.markdown(figures=False)


def _serialisable(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else vars(value)


def _introduce(page: Page, subject: Subject) -> None:
    page.text(subject.dataset.reading)
    notes = list(subject.dataset.notes)
    if len(subject.y) < _FEW_ROWS:
        notes.append(f"With under {_FEW_ROWS} rows the tests are weak and p-values are rough.")
    if len(subject.y) > MOST_ROWS:
        notes.append(f"ADF, KPSS and Lee-White-Granger use the last {MOST_ROWS:,} rows.")
    page.items(notes)
    height = 6 if subject.logged else 4.4
    page.figure("series", "The series and its changes.", partial(plots.series, subject), height)


def diagnose(
    dataset: PathLike | pd.DataFrame | pd.Series,
    model: Any = None,
    *,
    plugins: Any = (),
    out: PathLike | None = None,
    refresh: bool = False,
    verbose: bool = False,
    **options: Any,
) -> Diagnosis:
    """Runs statistical tests on one series and, if `model` is given, on that model's residuals.

    Args:
        dataset: A name, `"source:SYMBOL"`, a path or a DataFrame.
        model: A call such as `"arima(order=(0,1,1))"`, a class, an object or a `ModelSpec`.
        plugins: `.py` files, modules with hooks, or specs.
        out: A folder to save the page in. Without it nothing is written.
        refresh: Download a live source again.
        verbose: Show what the model and its libraries print.
        options: The data options of `bench.run`, and `season`, `seed`, `device` and `timeout`.

    Raises:
        InputError: For bad input. A model's failure is reported in `.model.status` instead.
    """
    settings = make_settings(options)
    if unused := [name for name in options if name not in _OPTIONS]:
        raise InputError(f"A diagnosis runs no backtest, so it does not take {listed(unused)}.")
    if model is None:
        label, member, registry = "", None, open_registry(plugins)
    else:
        label, member, registry = select_one(model, plugins, "A diagnosis")
    if out is not None:
        DIAGNOSIS.require_writable(Path(out))
    subject = Subject(dataset_from(dataset, options, registry, refresh), settings)
    fitted = fit_in_worker(member, subject, settings, registry, verbose) if member else None
    diagnosis = Diagnosis(subject, label, fitted)
    if out is not None:
        with kept_on_error(diagnosis):
            diagnosis.save(out)
    return diagnosis
