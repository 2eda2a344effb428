"""Why a win may come from the data or from hindsight. With any such doubt it is `unverified`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from bench.core.contract import Floats
from bench.core.specs.metrics import Outcome
from bench.core.wording import listed
from bench.scoring.findings import RunMetadata
from bench.scoring.losses import Losses
from bench.scoring.outcomes import Origins

# Of the changes of a random walk's period averages: Working (1960), Econometrica 28(4).
_AUTOCORRELATION_OF_AVERAGES = 0.25


@dataclass(frozen=True)
class Doubt:
    flag: str  # its short name in the scores
    text: str  # the cause, and what settles it
    needs_win: bool = True  # False if it spoils the model's scores whatever its verdict


SUSPECT_ROWS = Doubt(
    "suspect rows",
    "The win is gone without the rows that the data checks found suspect. `bench inspect` lists "
    "them. Mend those rows, or test on a period without them.",
)
AVERAGE = Doubt(
    "average",
    "The target may be an average over its period or a revised figure, and either makes a random "
    "walk look predictable. Test on each period's last value as first published. If the rows are "
    "such values already, say so with --aggregate last.",
)
OTHER_SERIES = Doubt(
    "timing",
    "The forecasts of one series draw on the others, which may close later on the same date. If "
    "all close together, name their exchange with --exchange. Otherwise join the others with "
    "--covariates, which delays them.",
)
FEW_SERIES = Doubt(
    "few series",
    "The lead holds in the mean over dates, but not in the mean over series. See the results by "
    "series, and test on a period that all of them share.",
)


def too_good(edge: str, is_presumed_price: bool) -> Doubt:
    text = (
        f"The result is too good to be credible on a traded price: {edge}. Look for look-ahead "
        "with `bench audit`, and for stale prices or errors with `bench inspect`."
    )
    if is_presumed_price:
        text += " The series moves as a price does. If it is none, say so with --kind level."
    return Doubt("too good", text, needs_win=False)


def known_doubts(model: str, metadata: RunMetadata, first_target: date) -> Iterator[Doubt]:
    """Those that follow from how the forecasts came about."""
    inputs = metadata.doubtful_inputs.get(model)
    if inputs and inputs.hindsight:
        yield Doubt(
            "hindsight",
            f"The forecasts draw on {listed(inputs.hindsight)}, which foretells the target because "
            "it is computed from later rows. Compute it from earlier rows alone.",
            needs_win=False,
        )
    if inputs and inputs.untimed:
        yield Doubt(
            "timing",
            f"The forecasts draw on {listed(inputs.untimed)}, whose time of publication is not "
            "known. State the delay with --covariates 'NAME lag=1d', or lag=0 for a value that is "
            "out by the time of the target's in the same row.",
        )
    if inputs and inputs.other_series:
        yield OTHER_SERIES
    if metadata.averaged == "yes":
        yield AVERAGE
    if (until := metadata.pretrained_until.get(model)) and until >= first_target:
        yield Doubt(
            "pretrained",
            f"The pretraining used data up to {until}, and so may have seen the test period. "
            "Test on later dates with --test-start.",
            needs_win=False,
        )


def further_tests(
    outcomes: Sequence[Outcome], origins: Origins, metadata: RunMetadata
) -> Mapping[Doubt, Losses]:
    """The doubts that a model dispels by winning once more, each with the losses to win on."""
    tests = {}
    if (suspect := origins.table["suspect"].to_numpy()[:, None]).any():
        tests[SUSPECT_ROWS] = Losses.of(
            [
                replace(each, y=np.where(suspect[part], np.nan, each.y))
                for each, part in zip(outcomes, origins.parts, strict=True)
            ]
        )
    if metadata.averaged == "maybe":
        changes = origins.table["last_change"].to_numpy()[:, None]
        pairs = zip(outcomes, origins.parts, strict=True)
        tests[AVERAGE] = Losses.of(
            [_against_averaging(each, changes[part]) for each, part in pairs]
        )
    return tests


def _against_averaging(outcome: Outcome, last_change: Floats) -> Outcome:
    """With the forecast that averaging alone would justify as its baseline."""
    if outcome.kind == "stationary" and outcome.baseline:  # its values are the changes
        usual = outcome.baseline.y_hat
        y_hat = usual + _AUTOCORRELATION_OF_AVERAGES * (outcome.y_cutoff - usual) * (
            outcome.steps == 1
        )
    else:
        y_hat = outcome.y_cutoff + _AUTOCORRELATION_OF_AVERAGES * last_change
    return replace(outcome, baseline=replace(outcome, y_hat=y_hat))
