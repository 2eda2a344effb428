"""Scores calls of up and down for one step ahead, alike for shuffled and ordered windows.

The board's own metrics pool all steps up to the horizon, and trade on consecutive origins.
"""

import numpy as np
import pandas as pd

_DAYS_A_YEAR = 252


def last_step(forecasts: pd.DataFrame) -> pd.DataFrame:
    """A run's forecasts in the form of the shuffled ones."""
    rows = forecasts[forecasts["step"] == forecasts["step"].max()]
    moves = rows["y"] / rows["y_cutoff"] - 1
    return rows[["unique_id", "cutoff", "p_up"]].assign(move=moves).astype({"unique_id": str})


def direction_scores(moves: pd.Series, said_up: pd.Series, days: int) -> dict[str, float]:
    """An unchanged price is left out of the counts. A call of up buys for `days`, at no cost."""
    from sklearn.metrics import precision_recall_fscore_support

    rose, called = moves[moves != 0] > 0, said_up[moves != 0]
    precision, recall, f1, _ = precision_recall_fscore_support(
        rose, called, average="binary", zero_division=np.nan
    )
    returns = moves * said_up
    per_trade = returns.mean() / returns.std() if returns.std() > 0 else np.nan
    return {
        "accuracy": float((rose == called).mean()),
        "precision": float(precision),
        "recall": float(recall),
        "F1": float(f1),
        "Sharpe": float(per_trade * np.sqrt(_DAYS_A_YEAR / days)),
    }


def scored(calls: pd.DataFrame, days: int) -> dict[str, float]:
    """The model's scores, then those of always saying up and of copying a neighbour's label."""
    moves = calls["move"]
    up = direction_scores(moves, pd.Series(True, moves.index), days)
    scores = direction_scores(moves, calls["p_up"] > 0.5, days)
    scores |= {f"always up {name}": up[name] for name in ("accuracy", "F1", "Sharpe")}
    if "neighbour" in calls:
        scores["neighbour"] = direction_scores(moves, calls["neighbour"] > 0, days)["accuracy"]
    return scores | {"windows": len(calls)}
