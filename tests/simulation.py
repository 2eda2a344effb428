"""Simulated contests between models of known worth and naive.

Run as a script, it prints the rates that docs/verdicts.md gives.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

import bench
from bench.scoring.bootstrap import Resampler
from bench.scoring.losses import Losses
from bench.scoring.outcomes import Origins
from bench.scoring.verdict import degrees_of_freedom, noisiness, smallest_edge, verdicts
from bench_tasks.value import VALUE


@dataclass
class Contest:
    """Each model knows a signal with the share `r2` of the variance of Student-t returns.

    Acting on twice the signal, as with `boldness=2`, is exactly as good as naive.
    """

    horizon: int = 1
    series: int = 1
    origins: int = 1000
    models: int = 10
    r2: float = 0.01
    boldness: float = 2

    def __post_init__(self):
        names, cutoffs = np.divmod(np.arange(self.series * self.origins), self.origins)
        self.table = Origins(pd.DataFrame({"unique_id": names, "cutoff": cutoffs, "steps": 1}))

    def play(self, generator):
        """Each model's outcomes."""

        def noise(*shape):
            shared = generator.standard_t(5, (*shape, 1))
            own = generator.standard_t(5, (*shape, self.series))
            return (0.8 * shared + 0.6 * own) / np.sqrt(5 / 3)

        def moves(changes):
            ahead = np.lib.stride_tricks.sliding_window_view(changes, self.horizon, axis=0)
            return ahead.cumsum(axis=-1).transpose(1, 0, 2)  # (series, origins, horizon)

        rows, zero = self.origins + self.horizon - 1, np.zeros((self.origins, 1))
        signals = noise(self.models, rows) * np.sqrt(self.r2)
        actual = moves(noise(rows) * np.sqrt(1 - self.models * self.r2) + signals.sum(axis=0))
        outcome = partial(bench.Outcome, series="", kind="level", y_cutoff=zero, scale=zero)
        naive = [outcome(y=y, y_hat=np.zeros_like(y)) for y in actual]
        return [
            [
                outcome(y=baseline.y, y_hat=y_hat, baseline=baseline)
                for baseline, y_hat in zip(naive, moves(signal) * self.boldness, strict=True)
            ]
            for signal in signals
        ]

    def losses_of(self, outcomes):
        return Losses(VALUE.loss, VALUE.comparison, outcomes, self.table)

    def losses(self, generator):
        """By date: each model's difference from naive's, and naive's own."""
        losses = [*map(self.losses_of, self.play(generator))]
        return {n: each.differences for n, each in enumerate(losses)}, losses[0].reference

    def verdicts(self, generator):
        differences, naive = self.losses(generator)
        references = dict.fromkeys(differences, naive)
        return list(verdicts(differences, self.horizon, references)["verdict"])

    @np.errstate(all="ignore")  # as in all of scoring
    def dropped(self, runs, seed=0):
        """The share of runs in which the confidence set lacks some model."""
        generator, resampler = np.random.default_rng(seed), Resampler(self.table, self.horizon)
        sets = [resampler.confidence_set(*self.losses(generator)) for _ in range(runs)]
        return np.mean([(each < 0.05).any() for each in sets])

    def rates(self, runs, seed=0):
        """The shares of runs in which some model is called better, and worse."""
        generator = np.random.default_rng(seed)
        found = [self.verdicts(generator) for _ in range(runs)]
        return [np.mean([word in each for each in found]) for word in ("better", "worse")]

    def coverage(self, runs, seed=0):
        """How often the first model's interval holds its true rel_rmse."""
        generator, resampler = np.random.default_rng(seed), Resampler(self.table, self.horizon)
        truth = np.sqrt(1 - self.r2 * self.boldness * (2 - self.boldness))
        bounds = [resampler.interval(self.losses_of(self.play(generator)[0])) for _ in range(runs)]
        return np.mean([low <= truth <= high for low, high in bounds])

    def power_at_the_stated_edge(self, runs, seed=0):
        """The edge that a board of one useless model states, and how often such an edge is seen."""
        generator = np.random.default_rng(seed)
        shape = self.horizon, self.series, self.origins
        useless = Contest(*shape, models=1)
        played = (useless.play(generator)[0] for _ in range(50))
        noise = [noisiness(VALUE, each, self.losses_of(each), self.horizon) for each in played]
        degrees = degrees_of_freedom(self.origins, self.horizon)
        edge = smallest_edge([np.median(noise)], degrees, VALUE)
        skilled = Contest(*shape, models=1, r2=1 - (1 - edge) ** 2, boldness=1)
        return edge, skilled.rates(runs, seed)[0]


if __name__ == "__main__":
    print("origins horizon series better worse coverage edge seen")
    for origins, horizon, series in [
        (1000, 1, 1),
        (1000, 20, 1),
        (1000, 1, 10),
        (250, 1, 1),
        (250, 20, 1),
        (60, 5, 1),
    ]:
        contest = Contest(horizon, series, origins)
        rates = [*contest.rates(1000, 1), contest.coverage(1000, 1)]
        rates += contest.power_at_the_stated_edge(1000, 1)
        print(origins, horizon, series, *(f"{rate:.1%}" for rate in rates), flush=True)
    for models in (1, 10):
        contest, generator = Contest(models=models, r2=0.05, boldness=1), np.random.default_rng(1)
        found = np.mean([contest.verdicts(generator)[0] == "better" for _ in range(1000)])
        print(f"An R2 of 5% is found in {found:.1%} of runs, on a board of {models}")
