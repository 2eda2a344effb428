"""Backtests a study's models with bench, and describes the results. No run is saved."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

import bench
from bench_replicate.catalogue import Effort
from bench_replicate.price_net import PRICE_NET

WALK = "random walk"
HOW_TO_READ = (
    "rel_rmse is the model's RMSE divided by the random walk's, with each error measured relative "
    "to the price at the cutoff. The verdict tests the difference at the 5% level, allowing for "
    "the number of models, and 'same' means that it is not significant. The confidence intervals "
    "do not allow for the number of models, so one can exclude 1 although the verdict is 'same'."
)


class ModelFailed(Exception):
    """A model did not finish. No report is written, as its conclusions would be incomplete."""


@dataclass(frozen=True, eq=False)
class Board:
    """A run's tables, with the study's names for the models. `scores` is indexed by them."""

    scores: pd.DataFrame
    forecasts: pd.DataFrame
    repeats: pd.DataFrame
    breakdowns: pd.DataFrame

    @classmethod
    def of(cls, run: bench.Run, calls: Mapping[str, str]) -> "Board":
        names = {"naive": WALK} | {call: name for name, call in calls.items()}
        scores, *others = (
            table.assign(model=table["model"].astype(str).replace(names))
            for table in (run.scores, run.forecasts, run.repeats, run.breakdowns)
        )
        for row in scores[scores["status"] != "ok"].itertuples():
            raise ModelFailed(f"{row.model} has the status {row.status!r}: {row.detail}")
        return cls(scores.set_index("model").loc[[WALK, *calls]], *others)

    def of_model(self, name: str) -> pd.DataFrame:
        return self.forecasts[self.forecasts["model"] == name]

    def with_verdict(self, verdict: str) -> list[str]:
        return [name for name in self.scores.index[1:] if self.scores["verdict"][name] == verdict]

    def verdict_sentence(self) -> str:
        """The end of a sentence that starts by saying where the models were tested."""
        better, worse = self.with_verdict("better"), self.with_verdict("worse")
        text = f"{_with_verb(better or ['no model'])} significantly better than the random walk"
        return f"{text}, and {_with_verb(worse)} significantly worse." if worse else f"{text}."

    def add_to(self, page: bench.Page, metrics: Mapping[str, str]) -> None:
        """Adds the table of scores. `metrics` maps each metric's name to its column title."""
        scores = self.scores
        columns = {title: scores[name] for name, title in metrics.items()}
        verdicts = [None, *scores["verdict"][1:]]
        bounds = scores[["rel_rmse_low", "rel_rmse_high"]][1:].to_numpy()
        intervals = [None, *(f"{low:.3f} to {high:.3f}" for low, high in bounds)]
        columns |= {"rel_rmse": scores["rel_rmse"], "95% interval": intervals, "verdict": verdicts}
        page.table(
            {"model": scores.index, **columns},
            {"rel_rmse": ".4f"} | dict.fromkeys(("MAE", "MSE", "RMSE"), ",.2f"),
        )


def backtest(
    calls: Mapping[str, str], frame: pd.DataFrame, effort: Effort, **options: Any
) -> Board:
    run = bench.run(list(calls.values()), frame, plugins=PRICE_NET, jobs=effort.jobs, **options)
    return Board.of(run, calls)


def rescored(forecasts: pd.DataFrame, models: Sequence[str], baseline: str | None = None) -> Board:
    """Scores some of the models again, against the random walk or against one of them."""
    rows = forecasts.loc[
        forecasts["model"].isin(models),
        ["model", "unique_id", "cutoff", "ds", "step", "y", "y_cutoff", "y_hat"],
    ]
    run = bench.score(rows, kind="price", baseline=baseline, metrics="rmse")
    return Board.of(run, {name: name for name in models})


def diagnosed(frame: pd.DataFrame, model: str, **options: Any) -> bench.Diagnosis:
    """A diagnosis that includes a successful fit of the model."""
    diagnosis = bench.diagnose(frame, model, **options)
    if (fit := diagnosis.model) and fit.status != "ok":
        raise ModelFailed(f"{model} has the status {fit.status!r}: {fit.reason}")
    return diagnosis


def copy_figures(page: bench.Page, diagnosis: bench.Diagnosis, *names: str) -> None:
    charts = {chart.name: chart for chart in diagnosis.page.charts}
    for chart in (charts[name] for name in names):
        page.figure(chart.name, chart.caption, chart.draw, chart.height)


def listed(names: Iterable[str]) -> str:
    *first, last = [*names] or [""]
    return f"{', '.join(first)} and {last}" if first else last


def _with_verb(names: Sequence[str]) -> str:
    return f"{listed(names)} {'is' if len(names) == 1 else 'are'}"


def span(values: Iterable[float], style: str) -> str:
    """The range of the values, as in `0.99 to 1.02`."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(format(ordered[end], style) for end in (0, -1)))
