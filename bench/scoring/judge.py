"""Gives each model its verdict. A win is `better` only if no doubt is left about it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bench.core.contract import Floats
from bench.core.specs.metrics import Outcome
from bench.core.specs.tasks import TaskSpec
from bench.core.wording import listed
from bench.scoring.bootstrap import Resampler
from bench.scoring.credibility import too_good
from bench.scoring.doubts import FEW_SERIES, Change, Doubt, further_tests, known_doubts
from bench.scoring.findings import RunMetadata
from bench.scoring.losses import Losses, hits, parity
from bench.scoring.outcomes import Outcomes, against
from bench.scoring.verdict import degrees_of_freedom, noisiness, smallest_edge, verdicts

Doubts = dict[str, list[Doubt]]  # by model


class Judge:
    """Takes the models one at a time, and keeps only their losses by date."""

    def __init__(
        self, task: TaskSpec, outcomes: Outcomes, overlap: float, metadata: RunMetadata
    ) -> None:
        """`overlap` is the horizon divided by the number of rows between origins."""
        self._task, self._outcomes, self._metadata = task, outcomes, metadata
        self._origins = outcomes.origins
        self._overlap = overlap * self._origins.spacing
        self._resampler = Resampler(self._origins, self._overlap)
        self._differences: dict[str, Floats] = {}
        self._reference: Floats | None = None
        self._doubts: Doubts = {}
        self._bounds = [f"{task.score}_low", f"{task.score}_high"]
        self._estimates = pd.DataFrame(np.nan, outcomes.models, [task.score, *self._bounds])
        self._noise: dict[str, float] = {}  # of each model that is tested against the baseline

    def add(self, model: str, outcomes: Sequence[Outcome], losses: Losses | None) -> None:
        task, overlap, metadata = self._task, self._overlap, self._metadata
        self._doubts[model] = [
            *known_doubts(model, metadata, self._outcomes.targets),
            *too_good(task, outcomes, self._outcomes, overlap, metadata.presumed_prices),
        ]
        if losses is None:
            return
        self._differences[model], self._reference = losses.differences, losses.reference
        self._estimates.loc[model, task.score] = losses.overall()
        if {model} != set(self._outcomes.baselines):
            self._estimates.loc[model, self._bounds] = self._resampler.interval(losses)
            self._noise[model] = noisiness(task, outcomes, losses, overlap)

    def conclude(self) -> tuple[pd.DataFrame, list[str], float | None]:
        """Each model's score and verdict, the warnings, and the smallest detectable improvement."""
        task, models = self._task, self._outcomes.models
        challengers = {model: self._differences[model] for model in self._noise}
        tests = verdicts(challengers, self._overlap, dict.fromkeys(models, self._reference))
        tests = self._estimates.join(tests).assign(mcs_p=np.nan)
        is_baseline = [{model} == set(self._outcomes.baselines) for model in models]
        tests["verdict"] = tests["verdict"].fillna("untested").mask(is_baseline, "baseline")
        if tests["p_value"].notna().any():
            tests["mcs_p"] = self._resampler.confidence_set(self._differences, self._reference)

        # The test weights all dates equally, and the score weights all series equally.
        # A model is better or worse only if the two agree on whether it leads the baseline.
        lead = parity(task.comparison) - tests[task.score]
        doubts = self._doubts_about(tests["verdict"], task)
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
            warnings += self._test_accuracy(task, tests, doubts)
        degrees = degrees_of_freedom(len(self._origins.dates), self._overlap)
        return tests, warnings, smallest_edge(self._noise.values(), degrees, task)

    def _test_accuracy(self, task: TaskSpec, tests: pd.DataFrame, reported: Doubts) -> list[str]:
        """Adds `accuracy_verdict` and `accuracy_p`, and returns the warnings not yet reported."""
        task = replace(task, loss=lambda panel: 1 - hits(panel.outcomes), comparison="difference")
        found = self._test(task, _against_the_commoner_direction)
        words = found["verdict"].reindex(tests.index)
        doubts = self._doubts_about(words, task, _against_the_commoner_direction)
        tests["accuracy_verdict"] = _unless_doubted(words, doubts)
        tests["accuracy_p"] = found["p_value"]
        new = {m: [d for d in each if d not in reported[m]] for m, each in doubts.items()}
        return [f"The accuracy of {warning}" for warning in _warnings(new)]

    def _test(self, task: TaskSpec, *changes: Change) -> pd.DataFrame:
        """Tests each model against the baseline again, after applying `changes` to its outcomes."""
        differences, references = {}, {}
        for model in self._noise:
            outcomes: Sequence[Outcome] = self._outcomes[model]
            for change in changes:
                outcomes = change(outcomes)
            losses = Losses(task.loss, task.comparison, outcomes, self._origins)
            differences[model], references[model] = losses.differences, losses.reference
        return verdicts(differences, self._overlap, references)

    def _doubts_about(self, words: pd.Series, task: TaskSpec, *changes: Change) -> Doubts:
        """All doubts about each winner, and for other models those that apply without a win."""
        winners = set(words.index[words == "better"])
        doubts = {
            model: [doubt for doubt in found if model in winners or not doubt.needs_win]
            for model, found in self._doubts.items()
        }
        if winners:
            for doubt, change in further_tests(task, self._origins, self._metadata).items():
                again = self._test(task, *changes, change)["verdict"]
                for model in winners - set(again.index[again == "better"]):
                    doubts[model].append(doubt)
        return doubts


def _against_the_commoner_direction(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Replaces the baseline by always predicting the more frequent direction of the test period.

    That direction is chosen with hindsight, which makes it hard to beat. A mean-reverting series
    other than returns keeps its own baseline, since its direction is easy to predict.
    """
    moves = np.concatenate([outcome.moves() for outcome in outcomes])
    share = (1 + np.nansum(moves) / max(np.nansum(np.abs(moves)), 1)) / 2

    def commoner(each: Outcome) -> Outcome:
        if each.kind == "stationary" and not each.is_return:
            return each.baseline or each
        return replace(each, p_up=np.full_like(each.y, share))

    return against(commoner, outcomes)


def _unless_doubted(words: pd.Series, doubts: Doubts) -> pd.Series:
    return words.mask((words == "better") & pd.Series(doubts).map(bool), "unverified")


def _warnings(doubts: Doubts) -> list[str]:
    holders = defaultdict(list)
    for model in sorted(doubts):
        for doubt in doubts[model]:
            holders[doubt.text].append(model)
    return [f"{listed(models)}: {text}" for text, models in holders.items()]
