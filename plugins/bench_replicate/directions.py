"""Scores predicted directions at one lead time, in the same way for shuffled and ordered windows.

bench's own metrics pool all steps up to the horizon, and need consecutive origins to trade.
"""

import numpy as np
import pandas as pd

_DAYS_A_YEAR = 252


def last_step(forecasts: pd.DataFrame) -> pd.DataFrame:
    """A run's forecasts of its last step, with the columns of `shuffled_predictions`."""
    rows = forecasts[forecasts["step"] == forecasts["step"].max()]
    moves = rows["y"] / rows["y_cutoff"] - 1
    return rows[["unique_id", "cutoff", "p_up"]].assign(move=moves).astype({"unique_id": str})


def direction_scores(moves: pd.Series, is_up: pd.Series, days: int) -> dict[str, float]:
    """Unchanged prices are not counted. A predicted rise buys and holds for `days`, at no cost."""
    from sklearn.metrics import precision_recall_fscore_support

    rose, predicted = moves[moves != 0] > 0, is_up[moves != 0]
    precision, recall, f1, _ = precision_recall_fscore_support(
        rose, predicted, average="binary", zero_division=np.nan
    )
    returns = moves * is_up
    per_trade = returns.mean() / returns.std() if returns.std() > 0 else np.nan
    return {
        "accuracy": float((rose == predicted).mean()),
        "precision": float(precision),
        "recall": float(recall),
        "F1": float(f1),
        "Sharpe": float(per_trade * np.sqrt(_DAYS_A_YEAR / days)),
    }


def scored(predictions: pd.DataFrame, days: int) -> dict[str, float]:
    """The model's scores, then those of always predicting up and of the nearest neighbour."""
    moves = predictions["move"]
    up = direction_scores(moves, pd.Series(True, moves.index), days)
    scores = direction_scores(moves, predictions["p_up"] > 0.5, days)
    scores |= {f"always up {name}": up[name] for name in ("accuracy", "F1", "Sharpe")}
    if "neighbour" in predictions:
        copied = predictions["neighbour"] > 0
        scores["neighbour"] = direction_scores(moves, copied, days)["accuracy"]
    return scores | {"windows": len(predictions)}
