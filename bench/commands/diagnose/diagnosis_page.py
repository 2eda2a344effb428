"""Lays the findings out as a page."""

import re
import shlex
from collections.abc import Mapping
from functools import partial
from itertools import islice
from math import isclose, isnan, nan
from typing import Any

from bench.commands.diagnose import plots, readings
from bench.commands.diagnose.orders import Order
from bench.commands.diagnose.seasons import rolling_window
from bench.commands.diagnose.stationarity import MOST_ROWS, Statistic
from bench.commands.diagnose.statistics import Findings, Fit, Sample
from bench.commands.diagnose.subject import FEW_ROWS, Form, Subject, form_name
from bench.core.contract import Floats
from bench.reports.page import Page

_MOST_TABLE_ROWS = 30
_MOST_COVARIATE_FIGURES = 4


class _PValue(float):
    """A number, so that it is aligned as one, which prints as p-values do."""

    def __format__(self, style: str) -> str:
        return readings.p_text(float(self))


class _TabledPValue(float):
    """KPSS's, which its tables give from 0.01 to 0.1 only."""

    def __format__(self, style: str) -> str:
        return {0.01: "<0.01", 0.1: ">0.10"}.get(self, readings.p_text(float(self)))


def make_page(found: Findings, subject: Subject, residuals: Floats | None) -> Page:
    page = Page(f"Diagnosis of {found.series}")
    _introduce(page, found, subject)
    if found.levels.deviation:
        _stationarity(page, found, subject)
        _patterns(page, found, subject)
        _covariates(page, found, subject)
        _orders(page, found)
    else:
        page.text(f"Every value is {subject.y[0]:,.6g}, so there is nothing to test.", strong=True)
    if found.model:
        _model(page, found.model, subject, residuals)
    return page


def _introduce(page: Page, found: Findings, subject: Subject) -> None:
    page.text(subject.dataset.reading)
    notes = list(found.notes)
    if found.rows < FEW_ROWS:
        notes.append(f"With under {FEW_ROWS} rows the tests miss much, and p-values are rough.")
    if found.rows > MOST_ROWS:
        notes.append(f"ADF, KPSS and Lee-White-Granger use the last {MOST_ROWS:,} rows.")
    page.items(notes)
    height = 6 if subject.logged else 4.4
    page.figure("series", "The series and its changes.", partial(plots.series, subject), height)


def _stationarity(page: Page, found: Findings, subject: Subject) -> None:
    page.heading("Does it wander?")
    names: list[Form] = ["levels", "differences", "log_returns"]
    forms = {form_name(name): found.form(name) for name in names[: 2 + subject.logged]}
    missing = Statistic(nan, nan, 0)
    adf = [form.adf or missing for form in forms.values()]
    kpss = [form.kpss or missing for form in forms.values()]
    verdicts = {True: "yes", False: "no", None: "unclear"}
    columns: dict[str, list[Any]] = {
        "of the": list(forms),
        "ADF": [test.statistic for test in adf],
        "ADF p": [_PValue(test.p_value) for test in adf],
        "KPSS": [test.statistic for test in kpss],
        "KPSS p": [_TabledPValue(test.p_value) for test in kpss],
        "stationary": [verdicts[form.stationary] for form in forms.values()],
    }
    page.table(columns, {"ADF": ".4f", "KPSS": ".4f"})
    page.text(
        "A p-value below 0.05 counts as evidence: for ADF, that the values return to a mean, and "
        "for KPSS, that they wander."
    )
    page.items(readings.stationarity(found, subject))
    window = rolling_window(subject)
    page.figure(
        "rolling",
        f"Mean and variance over the last {window:,} rows. A stationary series keeps both level.",
        partial(plots.rolling, subject),
        4.8,
    )


def _patterns(page: Page, found: Findings, subject: Subject) -> None:
    studied, name = found.form(found.studied), form_name(found.studied)
    if not studied.correlogram:
        return
    page.heading("Is there a pattern?")
    forms: dict[str, Sample] = {name: studied}
    if found.studied == "log_returns":
        forms = {"differences": found.differences} | forms
    _ljung_box(page, forms)
    differenced = found.studied != "levels"
    page.items(
        [
            readings.memory(studied, name if differenced else "values", subject.averaged),
            *([readings.over_differencing(studied)] if differenced else []),
            readings.season(found),
            readings.nonlinearity(studied),
            readings.volatility(studied),
            readings.tails(studied),
        ]
    )
    both: tuple[Form, ...] = ("levels", subject.change_form)
    shown = {form_name(form): drawn for form in both if (drawn := found.form(form).correlogram)}
    page.figure(
        "autocorrelation",
        "Correlation with earlier rows: in all (ACF), and beyond what the rows between explain "
        "(PACF). One lag in twenty leaves the band by chance. An ACF that fades slowly calls for "
        "a difference, and an inverse ACF that does so, for one fewer.",
        partial(plots.correlograms, shown),
        7,
    )
    page.figure(
        "decomposition",
        f"The trend is a centred average of {rolling_window(subject):,} rows. It looks ahead, so "
        "it describes the past and cannot be used to forecast.",
        partial(plots.decomposition, subject),
        5.4,
    )


def _ljung_box(page: Page, samples: Mapping[str, Sample]) -> None:
    tests = [(name, test) for name, sample in samples.items() for test in sample.ljung_box]
    if not tests:
        return
    columns: dict[str, list[Any]] = {
        "of the": [name for name, _ in tests],
        "lags": [test.lags for _, test in tests],
        "Ljung-Box": [test.statistic for _, test in tests],
        "p": [_PValue(test.p_value) for _, test in tests],
        "robust p": [_PValue(test.robust_p_value) for _, test in tests],
    }
    page.table(columns, {"Ljung-Box": ",.2f"}, keys=2)


def _covariates(page: Page, found: Findings, subject: Subject) -> None:
    if not found.covariates:
        return
    page.heading("Does a covariate help?")
    shown = found.covariates
    if len(shown) > _MOST_TABLE_ROWS:
        page.text(f"These {_MOST_TABLE_ROWS} of {len(shown):,} lead most; the JSON has them all.")
        ranked = sorted(shown, key=lambda each: (isnan(each.lead_p_value), each.lead_p_value))
        shown = tuple(ranked[:_MOST_TABLE_ROWS])
    columns: dict[str, list[Any]] = {
        "correlation with": [each.name for each in shown],
        "rows": [each.rows for each in shown],
        "levels": [each.levels_correlation for each in shown],
        "changes": [each.changes_correlation for each in shown],
        "p": [_PValue(each.changes_p_value) for each in shown],
        "next change": [each.lead_correlation for each in shown],
        "next p": [_PValue(each.lead_p_value) for each in shown],
    }
    page.table(columns, dict.fromkeys(("levels", "changes", "next change"), "+.3f"))
    wanders = found.studied != "levels"
    if wanders:
        page.text(
            "The correlation of levels misleads: two unrelated series that wander or grow often "
            "have a high one. Go by the changes."
        )
    if subject.averaged:
        page.text("An average lags behind its period's last value, so a lead may be its artefact.")
    compared, known = len(found.covariates), subject.dataset.known
    page.items(readings.covariate(each, compared, wanders, each.name in known) for each in shown)
    for each in shown[:_MOST_COVARIATE_FIGURES]:
        draw = partial(plots.covariate, subject, each.name)
        page.figure(f"covariate-{each.name}", f"{found.target} and {each.name}.", draw, 3.4)


def _orders(page: Page, found: Findings) -> None:
    if not found.orders:
        return
    page.heading("Suggested orders")
    calls = [_call(order, found.season) for order in found.orders]
    walk = " This is the random walk."
    page.items(
        f"{call}: {each.reason}.{walk if call == 'arima(order=(0,1,0))' else ''}"
        for call, each in zip(calls, found.orders, strict=True)
    )
    page.text(
        "They come from all the rows, so a backtest on the same rows flatters them. For a fair "
        "one, diagnose with --end before the test period."
    )
    page.code(f"bench run --models {shlex.quote(', '.join(calls))} --dataset ...")


def _call(order: Order, season: int) -> str:
    if order.seasonal_order is None:
        return f"arima(order={order.order})".replace(" ", "")
    call = f"sarima(order={order.order},seasonal_order={order.seasonal_order},season={season})"
    return call.replace(" ", "").replace("),", "), ")


def _model(page: Page, fit: Fit, subject: Subject, residuals: Floats | None) -> None:
    page.heading(f"Model: {fit.label}")
    if fit.status != "ok":
        page.items([(fit.status, fit.reason)])
        return
    page.text(f"Fitted on all {len(subject.y):,} rows, so everything here is in sample.")
    if not isclose(fit.scale, 1):
        page.text(
            f"As in a run, the model sees the target times {fit.scale:,.6g}, which hides later "
            "splits and dividends. Its details are in those units, and the residuals in yours."
        )
    facts = {**fit.chosen, **fit.facts}
    page.items((name, _fact(value)) for name, value in facts.items())
    if any(re.search("aic|bic", name.lower()) for name in facts):
        page.text("A lower AIC or BIC is better, among fits to the same rows and differences.")
    for title, table in fit.tables.items():
        _table(page, title, table)
    for title, curve in fit.curves.items():
        _curve(page, title, curve)

    page.heading("Residuals", 3)
    if fit.residuals is None or residuals is None:
        page.text("The model forecasts only the direction, so it has no residuals.")
        return
    page.text(f"Actual minus one-step forecast, in sample, on the last {len(residuals):,} rows.")
    _ljung_box(page, {"residuals": fit.residuals})
    page.items(readings.residuals(fit, fit.residuals))
    if fit.residuals.correlogram:
        caption = "Ideal residuals keep one width, follow the normal lines and stay in the band."
        if subject.logged:
            caption += " Those of a price grow with it, which alone fattens their tails."
        draw = partial(plots.residuals, subject, residuals, fit.residuals.correlogram)
        page.figure("residuals", caption, draw, 6)


def _fact(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.2f}" if 1_000 <= abs(value) < 1e12 else f"{value:.6g}"
    return str(value)


def _curve(page: Page, title: str, curve: Mapping[str, Any]) -> None:
    """With a few of its points as a table, since a terminal shows no figure."""
    page.heading(title, 3)
    last = len(next(iter(curve.values()))) - 1
    rows = sorted({last * part // 4 for part in range(5)})
    shown = {name: [values[row] for row in rows] for name, values in curve.items()}
    page.table(shown, {next(iter(curve)): ",g"})
    if any("valid" in name.lower() for name in curve):
        page.text("Once only the training figure improves, the model is learning noise.")
    page.figure(f"curve-{title}", f"{title}, in full.", partial(plots.curve, title, curve), 3.4)


def _table(page: Page, title: str, table: Mapping[str, Any]) -> None:
    page.heading(title, 3)
    page.table({name: islice(values, _MOST_TABLE_ROWS) for name, values in table.items()})
    if (rows := len(next(iter(table.values())))) > _MOST_TABLE_ROWS:
        page.text(f"The first {_MOST_TABLE_ROWS} of {rows:,} rows; the JSON has them all.")
    if any(re.search(r"(std|standard)\W?.?err", name.lower()) for name in table):
        page.text(
            "A coefficient within two standard errors of zero could well be zero. Changing "
            "volatility can make these errors too small."
        )
