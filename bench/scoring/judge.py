"""Gives each model its verdict. A win is `better` only if no doubt is left about it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bench.core.contract import Floats
from bench.core.specs.metrics import Outcome
from bench.core.wording import listed
from bench.scoring.bootstrap import Resampler
from bench.scoring.credibility import incredible_edge
from bench.scoring.doubts import FEW_SERIES, Doubt, further_tests, known_doubts, too_good
from bench.scoring.findings import RunMetadata
from bench.scoring.losses import Losses
from bench.scoring.outcomes import Origins, Outcomes
from bench.scoring.trading import tradable
from bench.scoring.verdict import (
    baseline_losses,
    degrees_of_freedom,
    loss_differences,
    noisiness,
    smallest_edge,
    verdicts,
)


class _Comparison:
    """The losses by date of each model, less those of one rival."""

    def __init__(self) -> None:
        self.differences: dict[str, Floats] = {}
        self.rival: Floats = np.empty(0)

    def add(self, model: str, losses: Losses, origins: Origins) -> None:
        self.differences[model] = loss_differences(losses, origins)
        self.rival = baseline_losses(losses, origins)

    def verdicts(self, models: Sequence[str], overlap: float) -> pd.DataFrame:
        return verdicts({model: self.differences[model] for model in models}, overlap, self.rival)


class Judge:
    """Takes the models one at a time, and keeps only their losses by date."""

    def __init__(self, outcomes: Outcomes, open_origins: float, metadata: RunMetadata) -> None:
        """`open_origins` is the horizon over the step."""
        self._origins, self._circumstances = outcomes.origins, metadata
        self._baselines = set(outcomes.baselines)
        self._first_target = pd.Timestamp(np.nanmin(outcomes.targets)).date()
        self._overlap = open_origins * self._origins.spacing
        self._resampler = Resampler(self._origins, self._overlap)
        self._comparison = _Comparison()
        self._further: dict[Doubt, _Comparison] = defaultdict(_Comparison)
        self._doubts: dict[str, list[Doubt]] = {}
        self._challengers: list[str] = []
        self._intervals: dict[str, tuple[float, float]] = {}
        self._ratios: dict[str, float] = {}
        self._noise: list[float] = []
        self.without_errors: list[str] = []

    def take(self, model: str, outcomes: Sequence[Outcome], losses: Losses | None) -> None:
        origins, overlap = self._origins, self._overlap
        self._doubts[model] = [*known_doubts(model, self._circumstances, self._first_target)]
        presumed = origins.names.isin(self._circumstances.presumed_prices)
        traded = tradable(outcomes, origins) | presumed[origins.series]
        if traded.any() and (edge := incredible_edge(outcomes, origins, traded, overlap)):
            self._doubts[model].append(too_good(edge, presumed.any()))
        if losses is None:
            self.without_errors.append(model)
            return
        self._comparison.add(model, losses, origins)
        if {model} == self._baselines:
            return
        self._challengers.append(model)
        for doubt, other in further_tests(outcomes, origins, self._circumstances).items():
            self._further[doubt].add(model, other, origins)
        if degrees_of_freedom(len(origins.dates), overlap):
            self._intervals[model] = self._resampler.interval(losses)
            self._ratios[model] = losses.relative_rmse(origins.series)
            self._noise.append(noisiness(outcomes, origins, overlap))

    def smallest_edge(self) -> float | None:
        return smallest_edge(self._noise, len(self._origins.dates), self._overlap)

    def verdicts(self) -> tuple[pd.DataFrame, list[str]]:
        """A row per model with its verdict, its tests and its doubts; and the board's warnings."""
        comparison = self._comparison
        tests = comparison.verdicts(self._challengers, self._overlap).reindex(list(self._doubts))
        tests.loc[self.without_errors, "verdict"] = "untested"
        tests.loc[[model for model in tests.index if {model} == self._baselines], "verdict"] = (
            "baseline"
        )
        bounds = [self._intervals.get(model, (np.nan, np.nan)) for model in tests.index]
        tests[["rel_rmse_low", "rel_rmse_high"]] = np.reshape(bounds, (-1, 2))
        tests["mcs_p"] = np.nan
        if tests["p_value"].notna().any():
            tests["mcs_p"] = self._resampler.confidence_set(
                comparison.differences, comparison.rival
            )

        doubts = self._standing_doubts(tests["verdict"])
        is_doubted = tests.index.isin([model for model, found in doubts.items() if found])
        tests.loc[is_doubted & (tests["verdict"] == "better"), "verdict"] = "unverified"
        flags = {m: ", ".join(dict.fromkeys(d.flag for d in found)) for m, found in doubts.items()}
        tests["flag"] = pd.Series(
            {model: flag for model, flag in flags.items() if flag}, dtype=object
        )
        tests["detail"] = [" ".join(doubt.text for doubt in found) for found in doubts.values()]
        return tests, [*_warnings(doubts), *self._withhold_split_losses(tests)]

    def _standing_doubts(self, words: pd.Series) -> dict[str, list[Doubt]]:
        """By model: all the doubts about a win, and otherwise those that need none."""
        winners = set(words.index[words == "better"])
        doubts = {
            model: [doubt for doubt in found if model in winners or not doubt.needs_win]
            for model, found in self._doubts.items()
        }
        for doubt, comparison in self._further.items() if winners else ():
            again = comparison.verdicts(self._challengers, self._overlap)["verdict"]
            for model in winners - set(again.index[again == "better"]):
                doubts[model].append(doubt)
        for model in winners:
            if self._ratios[model] > 1:
                doubts[model].append(FEW_SERIES)
        return doubts

    def _withhold_split_losses(self, tests: pd.DataFrame) -> list[str]:
        """The test weighs dates alike, and `rel_rmse` series. `worse` needs both on one side."""
        split = [m for m in tests.index[tests["verdict"] == "worse"] if self._ratios[m] < 1]
        if not split:
            return []
        tests.loc[split, "verdict"] = "same"
        return [
            f"{listed(split)}: The loss holds in the mean over dates, but not in the mean over "
            "series, so the verdict is same. See the results by series."
        ]


def _warnings(doubts: Mapping[str, Sequence[Doubt]]) -> list[str]:
    holders = defaultdict(list)
    for model in sorted(doubts):
        for doubt in doubts[model]:
            holders[doubt.text].append(model)
    return [f"{listed(models)}: {text}" for text, models in holders.items()]
