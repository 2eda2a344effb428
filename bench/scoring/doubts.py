"""Why a win may come from the data or from hindsight. With any such doubt it is `unverified`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy

from bench.core.contract import Floats
from bench.core.specs.metrics import Outcome
from bench.core.specs.tasks import TaskSpec
from bench.core.wording import listed
from bench.scoring.findings import RunMetadata
from bench.scoring.losses import POWERS, Losses, hits
from bench.scoring.outcomes import Origins, Outcomes, against, at_step, without_origins
from bench.scoring.verdict import LEVEL, p_value

Change = Callable[[Sequence[Outcome]], Sequence[Outcome]]

# The changes of a random walk's period averages have this: Working (1960), Econometrica 28(4).
_AUTOCORRELATION_OF_AVERAGES = 0.25
_MOST_CREDIBLE_LEAD = 0.15  # in accuracy, over always predicting the commoner direction
_PLAINLY_TOO_GOOD, _FEWEST_ORIGINS = 0.5, 10  # where there are too few origins for a test


@dataclass(frozen=True)
class Doubt:
    flag: str  # its short name in the scores
    text: str  # the cause, and what settles it
    needs_win: bool = True  # False if it spoils the model's scores whatever its verdict


SUSPECT_ROWS = Doubt(
    "suspect rows",
    "The win is gone without the rows that the data checks found suspect. `bench inspect` lists "
    "them. Correct those rows, or test on a period without them.",
)
AVERAGE = Doubt(
    "average",
    "The target may be an average over its period or a revised figure, and either makes a random "
    "walk look predictable. Test on each period's last value as first published. If the rows are "
    "such values already, say so with --aggregate last.",
)
FEW_SERIES = Doubt(
    "few series",
    "The lead holds in the mean over dates, but not in the mean over series. See the results by "
    "series, and test on a period that all of them share.",
)
_TOO_GOOD = (
    "The result is too good to be credible on a traded price: {}. Look for look-ahead with "
    "`bench audit`, and for stale prices or errors with `bench inspect`."
)
_IF_NO_PRICE = " The series moves as a price does. If it is not a price, say so with --kind level."


def known_doubts(model: str, metadata: RunMetadata, targets: np.ndarray) -> Iterator[Doubt]:
    """The doubts that follow from how the forecasts came about."""
    inputs = metadata.doubtful_inputs.get(model)
    if inputs and inputs.hindsight:
        yield Doubt(
            "hindsight",
            f"The forecasts draw on {listed(inputs.hindsight)}, which predicts the target because "
            "it is computed from later rows. Compute it from earlier rows alone.",
            needs_win=False,
        )
    if inputs and inputs.untimed:
        yield Doubt(
            "timing",
            f"The forecasts draw on {listed(inputs.untimed)}, whose time of publication is not "
            "known. State the delay with --covariates 'NAME lag=1d', or lag=0 for a value that is "
            "public no later than the target's value in the same row.",
        )
    if inputs and inputs.other_series:
        yield Doubt(
            "timing",
            "The forecasts of one series draw on the others, which may close later on the same "
            "date. If all close together, name their exchange with --exchange. Otherwise join the "
            "others with --covariates, which delays them.",
        )
    if metadata.averaged == "yes":
        yield AVERAGE
    until = metadata.pretrained_until.get(model)
    if until and until >= np.nanmin(targets).astype("datetime64[D]"):
        yield Doubt(
            "pretrained",
            f"The pretraining used data up to {until}, and so may have seen the test period. "
            "Test on later dates with --test-start.",
            needs_win=False,
        )


def too_good(
    task: TaskSpec, outcomes: Sequence[Outcome], board: Outcomes, overlap: float, prices: list[str]
) -> list[Doubt]:
    """A result on traded prices, or on presumed `prices`, that is more likely a mistake."""
    origins, horizon = board.origins, board.y.shape[1]
    presumed = origins.names.isin(prices)
    traded = board.tradable | presumed[origins.series]
    for step in sorted({1, horizon}) if traded.any() else ():
        kept = without_origins([at_step(each, step) for each in outcomes], ~traded, origins)
        if result := _incredible_result(task, kept, origins, step, overlap * step / horizon):
            text = _TOO_GOOD.format(result) + (_IF_NO_PRICE if presumed.any() else "")
            return [Doubt("too good", text, needs_win=False)]
    return []


def _incredible_result(
    task: TaskSpec, outcomes: Sequence[Outcome], origins: Origins, step: int, overlap: float
) -> str | None:
    if task.credible_gain is None:
        return None
    if task.comparison in POWERS and outcomes[0].has(task.needs):
        losses = Losses(task.loss, task.comparison, against(_knowing_the_drift, outcomes), origins)
        own, baseline = losses.by_date(losses.model), losses.by_date(losses.baseline)
        gain = 1 - (own.sum() / baseline.sum()) ** POWERS[task.comparison]
        is_plain = gain > _PLAINLY_TOO_GOOD and len(own) >= _FEWEST_ORIGINS * max(overlap, 1)
        if is_plain or (gain > task.credible_gain and p_value(own - baseline, overlap) < LEVEL):
            return (
                f"its {task.mean_name} at step {step} is {gain:.0%} below that of a random walk "
                "with the series' own drift"
            )
    right, moves = hits(outcomes)[:, 0], np.concatenate([each.moves()[:, 0] for each in outcomes])
    commoner = 1 if np.nansum(moves) >= 0 else -1
    lead = origins.by_date(right - (moves == commoner))
    if len(lead) and lead.mean() > _MOST_CREDIBLE_LEAD and p_value(lead, overlap) < LEVEL:
        return f"it predicts {np.nanmean(right):.0%} of the directions at step {step}"
    return None


def _knowing_the_drift(outcome: Outcome) -> Outcome:
    """A forecast that knows how the series moved on average in the test, and nothing else."""
    y, last, moves = outcome.y, outcome.y_cutoff, outcome.moves()
    growth = np.nansum(y / last) / np.sum(~np.isnan(y))
    share = np.sum(moves > 0) / np.nansum(np.abs(moves))
    return replace(outcome, y_hat=last * growth, p_up=np.full_like(y, share), baseline=None)


def further_tests(task: TaskSpec, origins: Origins, metadata: RunMetadata) -> dict[Doubt, Change]:
    """The doubts that a model dispels by winning again, each on changed outcomes."""
    tests: dict[Doubt, Change] = {
        Doubt(each.flag, each.text): partial(against, each.forecast) for each in task.controls
    }
    if (suspect := origins.table["suspect"].to_numpy()).any():
        tests[SUSPECT_ROWS] = lambda outcomes: without_origins(outcomes, suspect, origins)
    if metadata.averaged == "maybe":
        changes = [origins.table["last_change"].to_numpy()[part, None] for part in origins.parts]
        tests[AVERAGE] = lambda outcomes: [*map(_against_averaging, outcomes, changes)]
    return tests


def _against_averaging(outcome: Outcome, last_change: Floats) -> Outcome:
    """With the forecast that averaging alone would justify as its baseline."""
    baseline = outcome.baseline or outcome
    usual = np.broadcast_to(outcome.y_cutoff, outcome.y.shape)
    if outcome.kind == "stationary":  # its values are the changes, and only the next is affected
        usual = baseline.y_hat
        last_change = np.where(outcome.steps == 1, outcome.y_cutoff - usual, 0)
    shift = _AUTOCORRELATION_OF_AVERAGES * last_change
    p_up = baseline.p_up
    if p_up is not None:  # as if the moves were normal
        deviation = np.nanstd((outcome.y - usual) / outcome.unit, axis=0) * outcome.unit
        in_deviations = np.nan_to_num(shift / deviation, posinf=0, neginf=0)
        p_up = scipy.special.ndtr(scipy.special.ndtri(p_up) + in_deviations)
    return replace(outcome, baseline=replace(baseline, y_hat=usual + shift, p_up=p_up))
