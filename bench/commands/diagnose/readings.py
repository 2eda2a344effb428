"""Says in plain words what each statistic means, and what to do about it."""

from bench.commands.diagnose.covariate_tests import Comparison
from bench.commands.diagnose.seasons import FEWEST_SEASONS
from bench.commands.diagnose.stationarity import SIGNIFICANCE
from bench.commands.diagnose.statistics import Findings, Fit, Sample
from bench.commands.diagnose.subject import Subject, form_name

Reading = tuple[str, str]

_OVER_DIFFERENCED = 0.75
_FAT_TAILS = 1.0
_SLIGHT_SHARE = 0.02
_UNTESTED = "Not tested: the values are too few or too regular."


def p_text(p_value: float) -> str:
    if p_value < 1e-99:
        return "<1e-99"
    return f"{p_value:.3f}" if p_value >= 0.001 else f"{p_value:.1e}"


def _p(p_value: float) -> str:
    return f"(p {p_text(p_value)})"


def _overall(p_value: float) -> str:
    return f"(overall robust p {p_text(p_value)})"


def stationarity(found: Findings, subject: Subject) -> list[Reading]:
    levels, changes = found.levels, found.form(subject.change_form)
    name = form_name(subject.change_form)
    if levels.adf is None or levels.kpss is None:
        first = _UNTESTED
    elif levels.stationary and found.kind == "price":
        first = (
            "They stayed near their mean in this period. A price often does so by chance, so "
            "model its changes all the same."
        )
    elif levels.stationary:
        first = "They return to a steady mean, so they can be modelled as they are."
    elif levels.stationary is False:
        first = "They wander, with no mean to return to. Model the changes, not the levels."
    elif levels.adf.rejects:
        first = "The tests disagree: they are pulled back, but to a mean that shifts."
    else:
        first = "Neither test is decisive: the data cannot tell wandering from a slow return."
    if levels.stationary is False and found.kind == "stationary":
        first += " The series is treated as stationary; --kind level changes that."

    if not changes.deviation:
        second = "They are all the same, so the series can be extended exactly."
    elif changes.adf is None or changes.kpss is None:
        second = _UNTESTED
    elif found.studied == "levels":
        second = "There is no need to take them."
    elif changes.stationary:
        second = "They are stationary, so one difference is enough."
    elif changes.stationary is False:
        second = "They still wander. Take a second difference, or cut off a break with --start."
    elif changes.adf.rejects:
        second = "They do not wander, though their mean has shifted. One difference is enough."
    else:
        second = "Neither test is decisive. One difference is the usual choice."
    return [("Levels", first), (name.capitalize(), second)]


def memory(sample: Sample, name: str, averaged: bool) -> Reading:
    p_value, found = sample.white_noise_p_value, sample.correlogram
    if p_value is None or found is None:
        return "Memory", _UNTESTED
    if p_value >= SIGNIFICANCE:
        text = (
            f"Past {name} say nothing clear about the next {_overall(p_value)}, so expect "
            "little from ARIMA or any other linear model."
        )
        return "Memory", text + _plain_test_misleads(sample)
    lag = 1 + int(abs(found.acf[1 : sample.ljung_box[-1].lags + 1]).argmax())
    share = found.acf[lag] ** 2
    text = (
        f"Past {name} help to predict the next {_overall(p_value)}. The strongest link, "
        f"{found.acf[lag]:+.2f} at lag {lag}, explains {share:.1%} of their variance"
    )
    text += ", which may be too little to show in a backtest." if share < _SLIGHT_SHARE else "."
    if averaged and lag == 1 and found.acf[1] > 0:
        text += " Averaging alone gives a random walk about +0.25 at lag 1; it cannot be traded."
    return "Memory", text


def _plain_test_misleads(sample: Sample) -> str:
    if any(test.p_value * len(sample.ljung_box) < SIGNIFICANCE for test in sample.ljung_box):
        return " The plain test says otherwise, but it takes changing volatility for a pattern."
    return ""


def nonlinearity(sample: Sample) -> Reading:
    test = sample.nonlinearity
    if test is None:
        text = _UNTESTED
    elif test.p_value < SIGNIFICANCE:
        text = (
            "The Lee-White-Granger test finds a pattern that a linear model misses "
            f"{_p(test.p_value)}. A net or a tree model is worth a backtest."
        )
    else:
        text = (
            "The Lee-White-Granger test finds nothing that a linear model would miss "
            f"{_p(test.p_value)}, so it gives no reason to try a net."
        )
    return "Non-linearity", text


def volatility(sample: Sample) -> Reading:
    test = sample.volatility_clustering
    if test is None:
        text = _UNTESTED
    elif test.rejects:
        text = (
            f"Calm and wild spells come in runs {_p(test.p_value)}. Bands should widen and "
            "narrow with them, as a GARCH model's do. This says nothing of direction."
        )
    else:
        text = f"No clear calm and wild spells {_p(test.p_value)}, so no call for GARCH."
    return "Volatility", text


def tails(sample: Sample) -> Reading:
    measured = f"(excess kurtosis {sample.excess_kurtosis:.1f}, skewness {sample.skewness:.1f})"
    if sample.excess_kurtosis > _FAT_TAILS:
        return "Tails", f"Extremes are more common than a bell curve allows {measured}."
    return "Tails", f"No heavier than a bell curve's, or only a little {measured}."


def over_differencing(sample: Sample) -> Reading:
    if sample.correlogram is None:
        return "Inverse ACF", _UNTESTED
    first = sample.correlogram.inverse_acf[1]
    if first > _OVER_DIFFERENCED:
        return "Inverse ACF", (
            f"It starts high ({first:.2f}), the mark of one difference too many. Try the levels, "
            "with a trend if they have one."
        )
    return "Inverse ACF", f"It starts low ({first:.2f}): no sign of one difference too many."


def season(found: Findings) -> Reading:
    test, name = found.seasonality, form_name(found.studied)
    if test is None:
        reason = f"Not tested: it takes {FEWEST_SEASONS} seasons of {found.season:,} varying rows."
        return "Season", reason if found.season > 1 else "None is assumed; --season sets one."
    if not test.found:
        return "Season", (
            f"No pattern repeats every {test.period:,} rows {_p(test.p_value)}. The one in the "
            "decomposition is noise, and a seasonal model has nothing to use."
        )
    advice = "Use a seasonal model." if test.strong else "A seasonal model is worth a backtest."
    return "Season", (
        f"A pattern repeats every {test.period:,} rows {_p(test.p_value)}, and explains "
        f"{test.share:.1%} of the variance of the {name}. "
        + ("That is too little to matter much." if test.share < _SLIGHT_SHARE else advice)
    )


def covariate(comparison: Comparison, compared: int, wanders: bool, known: bool) -> Reading:
    """Among many covariates one would lead by chance, so each must pass a stricter level."""
    level = SIGNIFICANCE / compared
    if comparison.changes_p_value < level:
        way = "with" if comparison.changes_correlation > 0 else "against"
        text = f"Moves {way} the target at the same time, "
        text += (
            "and is known in advance, so a model can use it." if known else "which is no forecast."
        )
    elif wanders and abs(comparison.levels_correlation) > 0.5:
        text = "The levels look related, but the changes show no clear link."
    else:
        text = "No clear link at the same time."
    if comparison.lead_p_value < level:
        text += (
            f" It leads the target by a step, explaining {comparison.lead_correlation**2:.1%} of "
            "the variance: worth a backtest, if it was really known by then."
        )
    else:
        text += " No sign that it leads the target."
    return comparison.name, text


def residuals(fit: Fit, sample: Sample) -> list[Reading]:
    p_value = sample.white_noise_p_value
    if p_value is None:
        white = _UNTESTED
    elif p_value < SIGNIFICANCE:
        white = (
            f"No: the residuals can be predicted from their own past {_overall(p_value)}. "
            "Try other orders or more lags."
        )
    else:
        white = (
            f"No linear pattern is left {_overall(p_value)}, which alone does not make the "
            f"forecasts useful.{_plain_test_misleads(sample)}"
        )
    error = f"RMSE {fit.rmse:,.6g}, against {fit.naive_rmse:,.6g} for the random walk."
    if fit.rmse is not None and fit.naive_rmse:
        error += f" The ratio is {fit.rmse / fit.naive_rmse:.4f}. " + (
            "A fit flatters itself on the rows it has seen; only a backtest can confirm a gain."
            if fit.rmse < fit.naive_rmse
            else "It gains nothing even on the rows it has seen."
        )
    shape = [nonlinearity(sample), volatility(sample), tails(sample)] if sample.deviation else []
    return [("Error", error), ("White noise", white), *shape]
