"""Autocorrelation, non-linearity, volatility clustering and tails, of a series or of residuals."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass
from functools import partial

import numpy as np
import pandas as pd

from bench.commands.diagnose import plots
from bench.commands.diagnose.subject import Subject, standardised
from bench.core.contract import Floats
from bench.reports.page import Page
from bench.toolkit.nonlinearity import nonlinearity_test

SIGNIFICANCE = 0.05
SLIGHT_SHARE = 0.02  # of the variance; a pattern that explains less hardly matters
UNTESTED = "Not tested: the values are too few or too regular."
_OVER_DIFFERENCED = 0.75
_Z_95 = 1.959964
_MOST_LAGS = 200
_INVERSE_ORDER = 20


@dataclass(frozen=True)
class Statistic:
    statistic: float
    p_value: float
    lags: int

    @property
    def rejects(self) -> bool:
        return self.p_value < SIGNIFICANCE


@dataclass(frozen=True, eq=False)
class Correlogram:
    """Each array starts at lag 0."""

    acf: Floats
    pacf: Floats
    inverse_acf: Floats
    band: Floats  # 95% of an unpredictable series' autocorrelations lie within plus or minus this


@dataclass(frozen=True)
class LjungBox:
    lags: int
    statistic: float
    p_value: float
    robust_p_value: float  # allows for changing volatility


class Sample:
    """The statistics of a sequence, by their JSON names. A test that cannot be run is None."""

    def __init__(self, values: Floats, subject: Subject, estimated: int = 0) -> None:
        scaled = standardised(values)
        varies = scaled.any()
        self.rows = len(values)
        self.mean = float(values.mean())
        self.deviation = root_mean_square(values - self.mean) if varies else 0.0
        self.skewness = float(np.mean(scaled**3)) if varies else math.nan
        self.excess_kurtosis = float(np.mean(scaled**4)) - 3 if varies else math.nan
        # The test loses a degree of freedom for each estimated coefficient, so it needs more lags.
        lags = (1, 10, 20) if estimated < 5 else (estimated + 10, estimated + 20)
        self.ljung_box = ljung_box(values, lags, estimated)
        bonferroni = [test.robust_p_value * len(self.ljung_box) for test in self.ljung_box]
        self.white_noise_p_value = min(1.0, *bonferroni) if bonferroni else None
        sizes = ljung_box(np.abs(scaled).round(12), (1, 10))
        clustering = [Statistic(test.statistic, test.p_value, test.lags) for test in sizes]
        self.volatility_clustering = clustering[-1] if clustering else None
        nonlinearity = nonlinearity_test(scaled, lags=2, seed=subject.seed)
        self.nonlinearity = nonlinearity if nonlinearity.degrees_of_freedom else None
        self.correlogram = correlogram(values, subject.season) if len(values) > 5 else None

    def __repr__(self) -> str:
        return f"{type(self).__name__}({vars(self)})"


def correlogram(values: Floats, season: int) -> Correlogram | None:
    """Covers 40 lags or two seasons, as far as the rows allow. A constant has none."""
    from statsmodels.tsa.arima_process import arma_acf
    from statsmodels.tsa.stattools import levinson_durbin

    if np.ptp(values) == 0:
        return None
    lags = min(max(40, 2 * season + 1), _MOST_LAGS, len(values) // 3)
    acf, variances = _autocorrelations(values, lags)
    recursion = levinson_durbin(acf, lags, isacov=True)
    # Cleveland (1972): the ACF of the moving average that has a long autoregression's coefficients.
    order = min(lags, _INVERSE_ORDER)
    inverse = arma_acf([1], np.r_[1, -recursion.phi[1 : order + 1, order]], lags=order + 1)
    return Correlogram(acf, recursion.pacf, inverse, _Z_95 * np.sqrt(variances))


def ljung_box(values: Floats, lags: Iterable[int], estimated: int = 0) -> tuple[LjungBox, ...]:
    """Tests at each lag that the rows allow and that exceeds the `estimated` coefficients."""
    from scipy.special import chdtrc
    from statsmodels.tsa.stattools import q_stat

    usable = [lag for lag in lags if estimated < lag <= len(values) // 2]
    if np.ptp(values) == 0 or not usable:
        return ()
    acf, variances = _autocorrelations(values, max(usable))
    at = np.array(usable) - 1
    plain, robust = q_stat(acf[1:], len(values))[0][at], np.cumsum(acf[1:] ** 2 / variances[1:])[at]
    p_values = chdtrc(at + 1 - estimated, [plain, robust])
    return tuple(map(LjungBox, usable, plain.tolist(), *p_values.tolist()))


def _autocorrelations(values: Floats, lags: int) -> tuple[Floats, Floats]:
    """The ACF, and its variances if only the volatility is predictable (Diebold, 1986)."""
    from statsmodels.tsa.stattools import acf, acovf

    scaled, rows = standardised(values), len(values)
    observed = acovf(scaled**2, demean=False, fft=True)[: lags + 1] / rows
    # Ljung and Box's variances are the floor, since a single jump makes the observed ones tiny.
    steady = (rows - np.arange(lags + 1)) / rows / (rows + 2)
    return acf(scaled, nlags=lags, fft=True), np.maximum(observed, steady)


def root_mean_square(values: Floats) -> float:
    largest = float(np.abs(values).max())  # divided out, so that no square overflows
    return largest and largest * math.sqrt(np.mean((values / largest) ** 2))


def p_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def reading(p_value: float | None, if_significant: str, otherwise: str) -> str:
    """The sentence that a test's result calls for, with its p-value in place of `{p}`."""
    if p_value is None:
        return UNTESTED
    return (if_significant if p_value < SIGNIFICANCE else otherwise).format(p=p_text(p_value))


def add_section(page: Page, subject: Subject, forms: Mapping[str, Sample], studied: str) -> None:
    page.heading("Is there a pattern?")
    sample = forms[studied]
    tabled = ["differences", studied] if studied == "log returns" else [studied]
    add_ljung_box(page, {name: forms[name] for name in tabled})
    name = "values" if studied == "levels" else studied
    items = [autocorrelation_reading(sample, name, subject.averaged), *other_readings(sample)]
    if studied != "levels" and sample.correlogram:
        first = sample.correlogram.inverse_acf[1]
        text = "which shows no sign of over-differencing."
        if first > _OVER_DIFFERENCED:
            text = "which suggests over-differencing. Try the levels, with a trend if there is one."
        items.append(("Inverse ACF", f"It is {first:.2f} at lag 1, {text}"))
    page.items(items)
    both = ("levels", subject.changes_name)
    shown = {name: found for name in both if (found := forms[name].correlogram)}
    caption = (
        "Autocorrelations (ACF), partial autocorrelations (PACF) and their 95% band, which one lag "
        "in twenty leaves by chance. An ACF that decays slowly suggests one more difference, and "
        "an inverse ACF that decays slowly suggests one fewer."
    )
    page.figure("autocorrelation", caption, partial(plots.correlograms, shown), 7)


def add_ljung_box(page: Page, samples: Mapping[str, Sample]) -> None:
    rows = [(name, *astuple(test)) for name, each in samples.items() for test in each.ljung_box]
    table = pd.DataFrame(rows, columns=["values", "lags", "Ljung-Box", "p", "robust p"])
    if rows:
        page.table(table, {"Ljung-Box": ",.2f", "p": ".3g", "robust p": ".3g"}, keys=2)


def autocorrelation_reading(sample: Sample, name: str, averaged: bool = False) -> tuple[str, str]:
    p_value, tests = sample.white_noise_p_value, sample.ljung_box
    if p_value is None or sample.correlogram is None:
        return "Autocorrelation", UNTESTED
    test = f"(robust {p_text(p_value)} over all lags)"
    if p_value >= SIGNIFICANCE:
        text = f"Past {name} do not clearly predict the next {test}, so a linear model such as "
        text += "ARIMA has little to learn from them."
        if any(each.p_value * len(tests) < SIGNIFICANCE for each in tests):
            text += " The plain test disagrees, but it mistakes changing volatility for a pattern."
        return "Autocorrelation", text
    acf = sample.correlogram.acf
    lag = 1 + int(abs(acf[1 : tests[-1].lags + 1]).argmax())
    text = (
        f"Past {name} help to predict the next {test}. The strongest autocorrelation, "
        f"{acf[lag]:+.2f} at lag {lag}, explains {acf[lag] ** 2:.1%} of their variance."
    )
    if acf[lag] ** 2 < SLIGHT_SHARE:
        text += " That may be too little to show in a backtest."
    elif name == "residuals":
        text += " Try other orders or more lags."
    if averaged and lag == 1 and acf[1] > 0:
        text += " Averaging alone gives a random walk about +0.25 at lag 1, which cannot be traded."
    return "Autocorrelation", text


def other_readings(sample: Sample) -> list[tuple[str, str]]:
    nonlinearity = reading(
        sample.nonlinearity.p_value if sample.nonlinearity else None,
        "The Lee-White-Granger test finds a pattern that a linear model misses ({p}). A neural net "
        "or a tree model is worth a backtest.",
        "The Lee-White-Granger test finds nothing that a linear model would miss ({p}), so it "
        "gives no reason to try a neural net.",
    )
    volatility = reading(
        sample.volatility_clustering.p_value if sample.volatility_clustering else None,
        "Volatility clusters ({p}), so prediction intervals should widen and narrow with it, as a "
        "GARCH model's do. This says nothing about direction.",
        "There is no clear volatility clustering ({p}), so a GARCH model is not needed.",
    )
    weight = "heavier" if sample.excess_kurtosis > 1 else "at most a little heavier"
    tails = (
        f"They are {weight} than a normal distribution's (excess kurtosis "
        f"{sample.excess_kurtosis:.1f}, skewness {sample.skewness:.1f})."
    )
    return [("Non-linearity", nonlinearity), ("Volatility", volatility), ("Tails", tails)]
