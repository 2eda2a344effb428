"""Runs models under the harness's protocol, and words the outcome. No run is ever saved."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

import bench
from bench_replicate.catalogue import Effort
from bench_replicate.price_net import PRICE_NET

WALK = "random walk"
VERDICTS = (
    "rel_rmse is the RMSE over the random walk's, with each error as a share of the price at the "
    "cutoff. The verdict tests that difference at the 5% level, allowing for the number of models; "
    "same means that this test cannot tell the two apart. An interval is for its model alone, so "
    "it can exclude 1 where the verdict is same."
)


class ModelFailed(Exception):
    """A page with a model missing would conclude too much, so there is none."""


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
            raise ModelFailed(f"{row.model} ended as {row.status}: {row.detail}")
        return cls(scores.set_index("model").loc[[WALK, *calls]], *others)

    def of_model(self, name: str) -> pd.DataFrame:
        return self.forecasts[self.forecasts["model"] == name]

    def judged(self, verdict: str) -> list[str]:
        return [name for name in self.scores.index[1:] if self.scores["verdict"][name] == verdict]

    def standing(self) -> str:
        """The end of a sentence that starts with where the models were tested."""
        better, worse = self.judged("better"), self.judged("worse")
        verb = "beats" if len(better) < 2 else "beat"
        text = f"{listed(better) or 'no model'} {verb} the random walk by more than chance"
        if worse:
            text += f"; {listed(worse)} {'is' if len(worse) == 1 else 'are'} worse than it"
        return f"{text}."

    def add_to(self, page: bench.Page, metrics: Mapping[str, str]) -> None:
        """`metrics` holds each one's title by its name."""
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
    """The harness's verdict on some of the models, against the random walk or one of them."""
    rows = forecasts.loc[
        forecasts["model"].isin(models),
        ["model", "unique_id", "cutoff", "ds", "step", "y", "y_cutoff", "y_hat"],
    ]
    run = bench.score(rows, kind="price", baseline=baseline, metrics="rmse")
    return Board.of(run, {name: name for name in models})


def diagnosed(frame: pd.DataFrame, model: str, **options: Any) -> tuple[bench.Diagnosis, Any]:
    """With its fit, which has succeeded."""
    diagnosis = bench.diagnose(frame, model, **options)
    fit = diagnosis.model
    assert fit is not None
    if fit.status != "ok":
        raise ModelFailed(f"{model} ended as {fit.status}: {fit.reason}")
    return diagnosis, fit


def borrow_figures(page: bench.Page, diagnosis: bench.Diagnosis, *names: str) -> None:
    charts = {chart.name: chart for chart in diagnosis.page.charts}
    for chart in (charts[name] for name in names):
        page.figure(chart.name, chart.caption, chart.draw, chart.height)


def listed(names: Iterable[str]) -> str:
    *first, last = [*names] or [""]
    return f"{', '.join(first)} and {last}" if first else last


def span(values: Iterable[float], style: str) -> str:
    """From the lowest to the highest."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(format(ordered[end], style) for end in (0, -1)))
