"""Whether a series is stationary, by the ADF and KPSS tests."""

import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from bench.commands.diagnose import plots
from bench.commands.diagnose.patterns import UNTESTED, Sample, Statistic
from bench.commands.diagnose.subject import Subject, standardised
from bench.core.contract import Floats
from bench.reports.page import Page
from bench.toolkit.nonlinearity import MOST_ROWS

# Choosing ADF's lags takes one regression for each, so a long series uses only its last rows.
_ROWS_TO_SEARCH_ALL = 25_000
_SEARCH_ROWS = 5_000

# By whether ADF rejects a unit root, and whether KPSS rejects stationarity.
_LEVEL_READINGS = {
    (True, False): "They are stationary, so they can be modelled as they are.",
    (False, True): "They are not stationary. Model the changes, not the levels.",
    (True, True): "The tests disagree: the levels revert to a mean, but that mean shifts.",
    (False, False): "Neither test is decisive: it may be a unit root or slow mean reversion.",
}
_CHANGE_READINGS = {
    (True, False): "They are stationary, so one difference is enough.",
    (False, True): "They are not stationary. Difference again, or cut off a break with --start.",
    (True, True): "They have no unit root, though their mean shifts. One difference is enough.",
    (False, False): "Neither test is decisive. One difference is the usual choice.",
}


class Form(Sample):
    """The statistics of one form of the series: its levels, differences or log returns."""

    def __init__(self, values: Floats, subject: Subject) -> None:
        super().__init__(values, subject)
        self.adf, self.kpss = adf(values), kpss(values)
        self.stationary = is_stationary(self.adf, self.kpss)


def adf(values: Floats) -> Statistic | None:
    """The augmented Dickey-Fuller test, with a constant and with lags chosen by AIC."""
    if len(values) <= _ROWS_TO_SEARCH_ALL:
        return _run("adfuller", values)
    searched = _run("adfuller", values[-_SEARCH_ROWS:])
    return _run("adfuller", values, maxlag=searched.lags if searched else 0, autolag=None)


def kpss(values: Floats) -> Statistic | None:
    return _run("kpss", values)


def _run(test: str, values: Floats, **options: Any) -> Statistic | None:
    """Runs a test of statsmodels. None if it has nothing to estimate, as in a constant."""
    from statsmodels.tsa import stattools

    values = standardised(values[-MOST_ROWS:])
    try:
        # The tests warn of a p-value at the end of a table, and of a regression that fits exactly.
        with warnings.catch_warnings(action="ignore"):
            result = getattr(stattools, test)(values, result_object=True, **options)
    except (ValueError, OverflowError):
        return None
    found = Statistic(float(result.statistic), float(result.pvalue), int(result.lags))
    return found if np.isfinite(found.statistic) else None


def is_stationary(adf: Statistic | None, kpss: Statistic | None) -> bool | None:
    """None if the tests disagree, or if one could not be run."""
    return adf.rejects if adf and kpss and adf.rejects != kpss.rejects else None


def differences_needed(subject: Subject, levels: Form, changes: Form) -> int:
    """A price is always differenced, since one random walk in twenty passes as stationary."""
    if subject.kind == "stationary" or not levels.deviation:
        return 0
    if subject.kind != "price" and levels.stationary:
        return 0
    return 2 if changes.stationary is False else 1


def add_section(page: Page, subject: Subject, forms: Mapping[str, Form], studied: str) -> None:
    page.heading("Is it stationary?")
    columns: dict[str, list[Any]] = {"values": list(forms)}
    for name in ("ADF", "KPSS"):
        tests = [getattr(form, name.lower()) for form in forms.values()]
        columns[name] = [test.statistic if test else np.nan for test in tests]
        columns[f"{name} p"] = [test.p_value if test else np.nan for test in tests]
    verdicts = {True: "yes", False: "no", None: "unclear"}
    columns["stationary"] = [verdicts[form.stationary] for form in forms.values()]
    page.table(columns, {"ADF": ".4f", "ADF p": ".3g", "KPSS": ".4f", "KPSS p": ".3g"})
    page.text(
        "A p-value below 0.05 is evidence for stationarity in the ADF test, and against it in the "
        "KPSS test. A KPSS p-value of 0.01 means 0.01 or less, and 0.1 means 0.1 or more."
    )
    levels, changes = forms["levels"], forms[subject.changes_name]
    of_levels = _reading(levels, _LEVEL_READINGS)
    if levels.stationary and subject.kind == "price":
        of_levels = "They look stationary, as a price can by chance. Model the changes anyway."
    elif levels.stationary is False and subject.kind == "stationary":
        of_levels += " The series is treated as stationary; --kind level changes that."
    of_changes = _reading(changes, _CHANGE_READINGS)
    if not changes.deviation:
        of_changes = "They are all the same, so the series can be extrapolated exactly."
    elif studied == "levels":
        of_changes = "The series needs no differencing."
    page.items([("Levels", of_levels), (subject.changes_name.capitalize(), of_changes)])
    window = subject.window
    caption = f"Rolling mean and variance over {window:,} rows. Both are flat if it is stationary."
    page.figure("rolling", caption, partial(plots.rolling, subject), 4.8)


def _reading(form: Form, readings: Mapping[tuple[bool, bool], str]) -> str:
    return readings[form.adf.rejects, form.kpss.rejects] if form.adf and form.kpss else UNTESTED
