"""What a board says in words. None of it needs the forecasts."""

import math

import pandas as pd

from bench.core.baseline_names import MEAN, NAIVE
from bench.core.settings.fields import is_rate
from bench.core.wording import counted, listed
from bench.runs.run import RunData
from bench.scoring.scores import ALWAYS_UP, BUY_AND_HOLD
from bench.scoring.verdict import LEVEL

_IN_WORDS = {NAIVE: "the random walk", MEAN: "the historical mean"}


def baseline_name(run: RunData) -> str:
    baselines = run.record.findings.baselines
    return _IN_WORDS.get(baselines[0], baselines[0]) if len(baselines) == 1 else "the baseline"


def is_baseline(run: RunData) -> pd.Series:
    return run.scores["verdict"] == "baseline"


def compared(run: RunData) -> pd.DataFrame:
    """The scores of the models whose errors were compared with the baseline's."""
    scores = run.scores
    has_errors = ~scores["model"].isin(run.record.findings.without_errors)
    return scores[(scores["status"] == "ok") & has_errors & ~is_baseline(run)]


def shown_verdicts(run: RunData) -> pd.Series:
    """Each model's verdict, or its status if it did not finish."""
    return run.scores["verdict"].where(run.scores["status"] == "ok", run.scores["status"])


def problems(run: RunData) -> list[tuple[str, str]]:
    """The status and cause of each model that did not finish."""
    unfinished = run.scores[run.scores["status"] != "ok"]
    # Declining the only series at its first cutoff is declining the whole task.
    whole = f" on {run.record.data.name} at cutoff {run.record.test.first_cutoff}"
    return [
        (status, detail.replace(whole, "", 1) if status == "skipped" else detail)
        for status, detail in zip(unfinished["status"], unfinished["detail"], strict=True)
    ]


def verdict(run: RunData) -> str:
    judged, rival = compared(run), baseline_name(run)
    if judged.empty:
        return f"No model could be compared with {rival}."
    if judged["p_value"].isna().all():
        return f"There is too little test data to tell any model from {rival}."
    better = judged[judged["verdict"] == "better"]
    worse = int((judged["verdict"] == "worse").sum())
    others = f" {worse} of {len(judged)} did worse." if worse else ""
    doubted = listed(list(judged["model"][judged["verdict"] == "unverified"]))
    doubt = f"lead of {doubted} is unverified, for the reason below."
    if len(better):
        verb = "beats" if len(better) == 1 else "beat"
        gain = ""
        if "rel_rmse" in better and (least := better["rel_rmse"].min()) < 1:
            gain = f", by {'up to ' * (len(better) > 1)}{_percent(1 - least)} of RMSE"
        others = f" The {doubt}{others}" if doubted else others
        return f"{listed(list(better['model']))} {verb} {rival}{gain}.{others}"
    if doubted:
        return f"No model is shown to beat {rival}: the {doubt}{others}"
    edge = run.record.findings.smallest_edge
    unseen = (
        f"; an edge below {_percent(edge)} of RMSE would likely have gone unseen" if edge else ""
    )
    return f"No model beats {rival}{unseen}.{others}"


def _percent(share: float) -> str:
    return f"{share:.{max(1, -2 - math.floor(math.log10(share)))}%}"


def warnings(run: RunData) -> list[str]:
    unchecked = "These forecasts were made elsewhere and are not checked for look-ahead."
    return [unchecked] * (not run.record.metadata.checked) + run.record.findings.warnings


def facts(run: RunData) -> list[tuple[str, str]]:
    data, test, settings = run.record.data, run.record.test, run.settings
    series = f"{data.series:,} series, " if data.series > 1 else ""
    step = f", {settings.step} rows apart," if settings.step > 1 else ""
    found = {
        "Data": f"{data.target} ({listed(test.kinds)}), {data.first_date} to {data.last_date}: "
        f"{series}{counted(data.rows, 'row')}, {data.frequency}.",
        "Test": f"{counted(test.origins, 'origin')}{step} with cutoffs from {test.first_cutoff} "
        f"to {test.last_cutoff}.",
        "Fits": _fits(run),
        "Rank": _rank(run),
        "Verdict": _test(run),
        "Baseline": _baseline(run),
        "Best": _confidence_set(run),
        "Passive": _references(run),
        "Cash": _cash(run),
    }
    return [(topic, text) for topic, text in found.items() if text]


def _rank(run: RunData) -> str:
    name = run.settings.rank_by
    meaning = f": RMSE over that of {baseline_name(run)}" if name == "rel_rmse" else ""
    sentence = f"By {name}{meaning}."
    if callers := run.record.findings.without_errors:
        verb = "gives" if len(callers) == 1 else "give"
        sentence += f" {listed(callers)} {verb} only the chance of a rise, and so no error to test."
    return sentence


def _test(run: RunData) -> str:
    if run.scores["p_value"].isna().all():
        return ""
    return (
        f"Better or worse only if the squared errors differ from the baseline's at the {LEVEL:.0%} "
        "level, allowing for the number of models. Same means not shown to differ."
    )


def _fits(run: RunData) -> str:
    settings = run.settings
    if not run.record.metadata.checked:
        return ""
    origins = run.record.test.origins
    refit = settings.refit if isinstance(settings.refit, int) else origins
    fits = "Fitted once" if refit >= origins else f"Refitted {_every(refit)}"
    window = f"the last {settings.window:,} rows" if settings.window else "all earlier rows"
    update = f", and updated {_every(settings.update)}" if settings.update else ""
    return f"{fits} on {window}{update}; season {settings.season}, seed {settings.seed}."


def _every(origins: int) -> str:
    return "at every origin" if origins == 1 else f"every {origins:,} origins"


def _baseline(run: RunData) -> str:
    baselines = run.record.findings.baselines
    if baselines == [run.settings.baseline]:
        return f"{baselines[0]}, as asked for."
    if MEAN not in baselines:
        return ""
    which = "The data is" if len(baselines) == 1 else "Some series are"
    return (
        f"{which} stationary, as returns are. Repeating the last value is a weak rival there, "
        "so the historical mean takes its place."
    )


def _confidence_set(run: RunData) -> str:
    tested = run.scores[run.scores["mcs_p"].notna()]
    if tested.empty:
        return ""
    kept = tested["mcs_p"] >= LEVEL
    inside, outside = list(tested["model"][kept]), list(tested["model"][~kept])
    if not outside:
        names = "Any of the models"
    elif len(outside) < len(inside):
        names = f"Any model but {listed(outside)}"
    else:
        names = f"Only {listed(inside)}"
    return f"{names} could be the best (the {1 - LEVEL:.0%} model confidence set)."


def _references(run: RunData) -> str:
    references = run.record.findings.references
    up, held = references.get(ALWAYS_UP, {}), references.get(BUY_AND_HOLD, {})
    sentences = []
    if "accuracy" in up:
        sentences.append(f"Always saying up is right {up['accuracy']:.1%} of the time.")
    if "sharpe" in held:
        error = f" ± {held['sharpe_se']:.2f}" if "sharpe_se" in held else ""
        sentences.append(f"Buy-and-hold has a Sharpe ratio of {held['sharpe']:.2f}{error}.")
    return " ".join(sentences)


def _cash(run: RunData) -> str:
    findings, given = run.record.findings, run.settings.risk_free
    if not findings.references.get(BUY_AND_HOLD):
        return ""
    rate = f"Sharpe ratios are in excess of a risk-free rate of {findings.risk_free:.2%} a year"
    if given is None:
        return f"{rate}. Give another with --risk-free."
    return f"{rate}{'' if is_rate(given) else ' on average'}, which cash earns."


def trading_rule(run: RunData) -> str:
    settings = run.settings
    otherwise = "short" if settings.strategy == "long_short" else "in cash"
    rule = (
        f"Long while a model calls up at step {settings.horizon}, {otherwise} while it calls down"
    )
    if settings.horizon > settings.step:
        rule += ", with the capital spread over the calls that are not yet due"
    weights = ", and the series have equal weights" if run.record.data.series > 1 else ""
    return f"{rule}. Each trade costs {settings.cost_bps:g} basis points{weights}."
