"""Reasons to suspect that a win comes from bad data or hindsight. Each makes it `unverified`."""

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
from bench.scoring.outcomes import Origins, against, without_origins

Change = Callable[[Sequence[Outcome]], Sequence[Outcome]]

# The lag-1 autocorrelation of the changes in a random walk's period averages.
# See Working (1960), Econometrica 28(4).
_AUTOCORRELATION_OF_AVERAGES = 0.25


@dataclass(frozen=True)
class Doubt:
    flag: str  # its short name in the scores
    text: str  # the cause, and how the user can resolve it
    needs_win: bool = True  # False if it is reported without a win too, as it affects all scores


SUSPECT_ROWS = Doubt(
    "suspect rows",
    "The model no longer wins if the rows that the data checks found suspect are left out. "
    "`bench inspect` lists them. Correct those rows, or test on a period without them.",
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


def known_doubts(model: str, metadata: RunMetadata, targets: np.ndarray) -> Iterator[Doubt]:
    """The doubts that follow from the model's inputs, its pretraining or an averaged target."""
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


def further_tests(task: TaskSpec, origins: Origins, metadata: RunMetadata) -> dict[Doubt, Change]:
    """Maps each doubt to a change of the outcomes. A model clears the doubt if it still wins."""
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
    """Replaces the baseline by a forecast that uses the autocorrelation caused by averaging."""
    baseline = outcome.baseline or outcome
    usual = np.broadcast_to(outcome.y_cutoff, outcome.y.shape)
    if outcome.kind == "stationary":  # the values are changes already, so only step 1 is affected
        usual = (
            baseline.y_hat if baseline.has("point") else np.full_like(usual, np.nanmean(outcome.y))
        )
        last_change = np.where(outcome.steps == 1, outcome.y_cutoff - usual, 0)
    shift = _AUTOCORRELATION_OF_AVERAGES * last_change
    p_up = baseline.p_up
    if p_up is not None:  # shift the probability, assuming normally distributed moves
        deviation = np.nanstd((outcome.y - usual) / outcome.unit, axis=0) * outcome.unit
        in_deviations = np.nan_to_num(shift / deviation, posinf=0, neginf=0)
        p_up = scipy.special.ndtr(scipy.special.ndtri(p_up) + in_deviations)
    return replace(outcome, baseline=replace(baseline, y_hat=usual + shift, p_up=p_up))
