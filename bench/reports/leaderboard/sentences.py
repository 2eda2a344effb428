"""What a board says in words. None of it needs the forecasts."""

import math
from collections.abc import Iterator

import pandas as pd

from bench.core.settings import Settings
from bench.core.settings.fields import is_rate
from bench.core.wording import counted, listed
from bench.runs.run_data import RunData
from bench.scoring.findings import Findings
from bench.scoring.losses import relation
from bench.scoring.scores import ALWAYS_UP, BUY_AND_HOLD
from bench.scoring.verdict import LEVEL

_PARTS = {"point": "point forecast", "p_up": "chance of a rise", "bands": "quantiles"}
_VERDICT_RULE = (
    "A model is better or worse only if its {loss} differs from the baseline's at the {level:.0%} "
    "level, allowing for the number of models. Same means that no difference was shown."
)


def compared(run: RunData) -> pd.DataFrame:
    """The scores of the models whose losses were compared with the baseline's."""
    scores, findings = run.scores[run.scores["status"] == "ok"], run.record.findings
    if not set(findings.baselines) <= set(run.finished):
        return scores.head(0)
    return scores[~scores["model"].isin(findings.without_loss) & (scores["verdict"] != "baseline")]


def problems(run: RunData) -> list[tuple[str, str]]:
    """The status and cause of each model that did not finish."""
    unfinished = run.scores[run.scores["status"] != "ok"]
    # A model that declines the only series at its first cutoff declines the whole task,
    # so the message need not say where.
    whole = f" on {run.record.data.name} at cutoff {run.record.test.first_cutoff}"
    return [
        (status, detail.replace(whole, "", 1) if status == "skipped" else detail)
        for status, detail in zip(unfinished["status"], unfinished["detail"], strict=True)
    ]


def verdict(run: RunData) -> str:
    """The headline of the board: which models are significantly better or worse."""
    judged, findings = compared(run), run.record.findings
    task, baseline = findings.task, findings.baseline_title
    if judged[[task.score, "dm_stat"]].isna().all(axis=None):
        return f"No model could be compared with {baseline}."
    if judged["p_value"].isna().all():
        return f"There is too little test data to tell any model from {baseline}."
    better, doubted, worse = (
        judged[judged["verdict"] == word] for word in ("better", "unverified", "worse")
    )
    if len(better):
        found = f"{_subject(list(better['model']))} significantly better than {baseline}"
    else:
        how = "shown to be" if len(doubted) else "significantly"
        found = f"No model is {how} better than {baseline}"
    if len(worse):
        found += f", and {counted(len(worse), 'model is', 'models are')} significantly worse"
    sentences = [f"{found}."]
    if task.comparison != "difference" and (best := better[task.score].min()) < 1:
        name = better["model"][better[task.score].idxmin()]
        sentences.append(f"The {task.mean_name} of {name} is {_percent(1 - best)} lower.")
    if len(doubted):
        names = listed(list(doubted["model"]))
        sentences.append(f"The lead of {names} is unverified, for the reason below.")
    elif better.empty and (edge := findings.smallest_edge):
        size = f"about {_percent(edge)} or more"
        sentences.append(f"This test can detect an improvement in {task.mean_name} of {size}.")
    return " ".join(sentences)


def _subject(models: list[str], singular: str = "is", plural: str = "are") -> str:
    return f"{listed(models)} {singular if len(models) == 1 else plural}"


def _percent(share: float) -> str:
    return f"{share:.{max(1, -2 - math.floor(math.log10(share)))}%}"


def warnings(run: RunData) -> list[str]:
    found = run.record.findings.warnings
    if run.record.metadata.checked:
        return found
    return ["These forecasts were made elsewhere and are not checked for look-ahead.", *found]


def facts(run: RunData) -> Iterator[tuple[str, str]]:
    """What was tested and how, as pairs of a label and a text."""
    data, test, findings = run.record.data, run.record.test, run.record.findings
    span = f"{data.target} ({listed(test.kinds)}), {data.first_date} to {data.last_date}"
    series = f"{data.series:,} series, " if data.series > 1 else ""
    yield "Data", f"{span}: {series}{counted(data.rows, 'row')}, {data.frequency}."
    origins = counted(test.origins, "origin")
    if run.settings.step > 1:
        origins += f", {run.settings.step} rows apart,"
    yield "Test", f"{origins} with cutoffs from {test.first_cutoff} to {test.last_cutoff}."
    if run.record.metadata.checked:
        yield "Fits", _fits(run.settings, test.origins)
    yield "Rank", _rank(findings)
    if run.scores["p_value"].notna().any():
        yield "Verdict", _VERDICT_RULE.format(loss=findings.task.loss_name, level=LEVEL)
    if findings.baselines == [run.settings.baseline]:
        yield "Baseline", f"The baseline is {run.settings.baseline}, as asked for."
    elif findings.baseline_reason:
        yield "Baseline", findings.baseline_reason
    if run.scores["mcs_p"].notna().any():
        yield "Best", _confidence_set(run.scores)
    if direction := _direction(run):
        yield "Direction", direction
    if findings.references[BUY_AND_HOLD]:
        yield "Trading", _trading(findings, run.settings.risk_free)


def _rank(findings: Findings) -> str:
    task, sentence = findings.task, f"Models are ranked by {findings.metrics[0].name}."
    if findings.metrics[0].name == task.score:
        sentence += f" That is their {task.mean_name} {relation(task.comparison)} the baseline's."
    if lacking := findings.without_loss:
        subject = _subject(lacking, "gives", "give")
        sentence += f" {subject} no {_PARTS[task.needs]}, and so no {task.loss_name} to test."
    return sentence


def _fits(settings: Settings, origins: int) -> str:
    refit = settings.refit if isinstance(settings.refit, int) else origins
    fits = "fitted once" if refit >= origins else f"refitted {_every(refit)}"
    window = f"the last {settings.window:,} rows" if settings.window else "all earlier rows"
    update = f", and updated {_every(settings.update)}" if settings.update else ""
    rest = f"The seasonal period is {settings.season} and the seed is {settings.seed}."
    return f"Models are {fits} on {window}{update}. {rest}"


def _every(origins: int) -> str:
    return "at every origin" if origins == 1 else f"every {origins:,} origins"


def _confidence_set(scores: pd.DataFrame) -> str:
    kept = list(scores["model"][scores["mcs_p"] >= LEVEL])
    dropped = list(scores["model"][scores["mcs_p"] < LEVEL])
    if not dropped:
        names = "Any of the models"
    elif len(dropped) < len(kept):
        names = f"Any model but {listed(dropped)}"
    else:
        names = f"Only {listed(kept)}"
    return f"{names} could be the best (the {1 - LEVEL:.0%} model confidence set)."


def _direction(run: RunData) -> str:
    sentences = []
    if (share := run.record.findings.references[ALWAYS_UP].get("accuracy")) is not None:
        sentences.append(f"Always predicting a rise is right {share:.1%} of the time.")
    if "accuracy_p" in run.scores and run.scores["accuracy_p"].notna().any():
        better = list(run.scores["model"][run.scores["accuracy_verdict"] == "better"])
        subject = _subject(better) if better else "No model is shown to be"
        sentences.append(
            f"{subject} more accurate than always predicting the commoner direction, allowing "
            "for the number of models."
        )
    return " ".join(sentences)


def _trading(findings: Findings, given: str | None) -> str:
    held = findings.references[BUY_AND_HOLD]
    rate = f"Sharpe ratios are in excess of a risk-free rate of {findings.risk_free:.2%} a year"
    if given is None:
        rate += ". Give another with --risk-free."
    else:
        rate += ", which cash earns." if is_rate(given) else " on average, which cash earns."
    if "sharpe" not in held:
        return rate
    error = f", with a standard error of {held['sharpe_se']:.2f}" if "sharpe_se" in held else ""
    return f"Buy-and-hold has a Sharpe ratio of {held['sharpe']:.2f}{error}. {rate}"


def trading_rule(run: RunData) -> str:
    settings = run.settings
    otherwise = "short" if settings.strategy == "long_short" else "in cash"
    rule = (
        f"The strategy is long while a model predicts a rise at step {settings.horizon}, and "
        f"{otherwise} while it predicts a fall"
    )
    if settings.horizon > settings.step:
        rule += ". The capital is spread over the forecasts that are not yet due"
    weights = ", and the series have equal weights" if run.record.data.series > 1 else ""
    return f"{rule}. Each trade costs {settings.cost_bps:g} basis points{weights}."
