"""Gives each model its verdict. A win is `better` only if no doubt is left about it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bench.core.contract import Floats
from bench.core.specs.metrics import Outcome
from bench.core.specs.tasks import Comparison, Panel, TaskSpec
from bench.core.wording import listed
from bench.scoring.bootstrap import Resampler
from bench.scoring.credibility import incredible_result
from bench.scoring.doubts import FEW_SERIES, Change, Doubt, further_tests, known_doubts, too_good
from bench.scoring.findings import RunMetadata
from bench.scoring.losses import Losses, LossFunction, hits, parity
from bench.scoring.outcomes import Outcomes
from bench.scoring.trading import tradable
from bench.scoring.verdict import degrees_of_freedom, noisiness, smallest_edge, verdicts

Doubts = dict[str, list[Doubt]]  # by model


class Judge:
    """Takes the models one at a time, and keeps only their losses by date."""

    def __init__(
        self, task: TaskSpec, outcomes: Outcomes, overlap: float, metadata: RunMetadata
    ) -> None:
        """`overlap` is the horizon over the number of rows between origins."""
        self._task, self._outcomes, self._metadata = task, outcomes, metadata
        self._origins = outcomes.origins
        self._first_target = pd.Timestamp(np.nanmin(outcomes.targets)).date()
        self._overlap = overlap * self._origins.spacing
        self._resampler = Resampler(self._origins, self._overlap)
        self._differences: dict[str, Floats] = {}
        self._reference: Floats | None = None
        self._doubts: Doubts = {}
        self._challengers: list[str] = []
        self._estimates: dict[str, tuple[float, float, float]] = {}  # the score and its interval
        self._noise: list[float] = []

    def add(self, model: str, outcomes: Sequence[Outcome], losses: Losses | None) -> None:
        task, origins, overlap = self._task, self._origins, self._overlap
        self._doubts[model] = [*known_doubts(model, self._metadata, self._first_target)]
        presumed = origins.names.isin(self._metadata.presumed_prices)
        traded = tradable(outcomes, origins) | presumed[origins.series]
        if result := incredible_result(task, outcomes, origins, traded, overlap):
            self._doubts[model].append(too_good(result, presumed.any()))
        if losses is None:
            return
        self._differences[model], self._reference = losses.differences(), losses.reference()
        interval = np.nan, np.nan
        if {model} != set(self._outcomes.baselines):
            self._challengers.append(model)
            if degrees_of_freedom(len(origins.dates), overlap):
                interval = self._resampler.interval(losses)
                self._noise.append(noisiness(task, outcomes, losses, overlap))
        self._estimates[model] = losses.overall(), *interval

    def smallest_edge(self) -> float | None:
        return smallest_edge(self._noise, len(self._origins.dates), self._overlap, self._task)

    def verdicts(self) -> tuple[pd.DataFrame, list[str]]:
        """A row per model with its score, verdict, tests and doubts; and the board's warnings."""
        task, models = self._task, list(self._doubts)
        challengers = {model: self._differences[model] for model in self._challengers}
        tests = verdicts(challengers, self._overlap, dict.fromkeys(models, self._reference))
        tests = tests.reindex(models)
        tests["verdict"] = [
            "baseline" if {model} == set(self._outcomes.baselines) else word
            for model, word in tests["verdict"].fillna("untested").items()
        ]
        estimates = [self._estimates.get(model, [np.nan] * 3) for model in models]
        tests[[task.score, f"{task.score}_low", f"{task.score}_high"]] = np.array(estimates)
        tests["mcs_p"] = np.nan
        if tests["p_value"].notna().any():
            tests["mcs_p"] = self._resampler.confidence_set(self._differences, self._reference)

        # The test weighs dates alike and the score weighs series alike. Both must agree.
        lead = parity(task.comparison) - tests[task.score]
        doubts = self._doubts_about(tests["verdict"], task.loss, task.comparison)
        for model in tests.index[(tests["verdict"] == "better") & (lead < 0)]:
            doubts[model].append(FEW_SERIES)
        tests["verdict"] = _unless_doubted(tests["verdict"], doubts)
        flags = (", ".join(dict.fromkeys(d.flag for d in found)) for found in doubts.values())
        tests["flag"] = pd.Series([flag or np.nan for flag in flags], models, object)
        tests["detail"] = [" ".join(doubt.text for doubt in found) for found in doubts.values()]
        warnings = _warnings(doubts)
        if split := list(tests.index[(tests["verdict"] == "worse") & (lead > 0)]):
            tests.loc[split, "verdict"] = "same"
            warnings.append(
                f"{listed(split)}: The model is behind in the mean over dates, but not in the "
                "mean over series, so the verdict is same. See the results by series."
            )
        if task.needs == "p_up":
            warnings += self._add_accuracy_test(tests, doubts)
        return tests, warnings

    def _add_accuracy_test(self, tests: pd.DataFrame, reported: Doubts) -> list[str]:
        """Adds two columns, and gives the warnings that concern the accuracy alone."""
        found = self._test(_misses, "difference", _against_the_commoner_direction)
        words = found["verdict"].reindex(tests.index)
        doubts = self._doubts_about(words, _misses, "difference", _against_the_commoner_direction)
        tests["accuracy_verdict"] = _unless_doubted(words, doubts)
        tests["accuracy_p"] = found["p_value"]
        new = {m: [d for d in each if d not in reported[m]] for m, each in doubts.items()}
        return [f"The accuracy of {warning}" for warning in _warnings(new)]

    def _test(self, loss: LossFunction, comparison: Comparison, *changes: Change) -> pd.DataFrame:
        """The verdicts of all challengers, after these changes to their outcomes."""
        differences, references = {}, {}
        for model in self._challengers:
            outcomes: Sequence[Outcome] = self._outcomes[model]
            for change in changes:
                outcomes = change(outcomes)
            losses = Losses.of(loss, comparison, outcomes, self._origins)
            differences[model], references[model] = losses.differences(), losses.reference()
        return verdicts(differences, self._overlap, references)

    def _doubts_about(
        self, words: pd.Series, loss: LossFunction, comparison: Comparison, *changes: Change
    ) -> Doubts:
        """Every doubt about a win, and for the other models those that spoil any score."""
        winners = set(words.index[words == "better"])
        doubts = {
            model: [doubt for doubt in found if model in winners or not doubt.needs_win]
            for model, found in self._doubts.items()
        }
        if winners:
            for doubt, change in further_tests(self._task, self._origins, self._metadata).items():
                again = self._test(loss, comparison, *changes, change)["verdict"]
                for model in winners - set(again.index[again == "better"]):
                    doubts[model].append(doubt)
        return doubts


def _misses(panel: Panel) -> Floats:
    return 1 - hits(panel.outcomes)


def _against_the_commoner_direction(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """The commoner one in the whole test, which hindsight makes hard to beat."""
    moves = np.concatenate([outcome.moves() for outcome in outcomes])
    share = (1 + np.nansum(moves) / max(np.nansum(np.abs(moves)), 1)) / 2
    return [
        replace(each, baseline=replace(each, p_up=np.full_like(each.y, share), baseline=None))
        for each in outcomes
    ]


def _unless_doubted(words: pd.Series, doubts: Doubts) -> pd.Series:
    return words.mask((words == "better") & pd.Series(doubts).map(bool), "unverified")


def _warnings(doubts: Mapping[str, Sequence[Doubt]]) -> list[str]:
    holders = defaultdict(list)
    for model in sorted(doubts):
        for doubt in doubts[model]:
            holders[doubt.text].append(model)
    return [f"{listed(models)}: {text}" for text, models in holders.items()]
