"""Compares the models across boards. No score is made up for a model that a board lacks."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bench.commands.publish.boards import Board
from bench.core.baseline_names import MEAN, NAIVE
from bench.core.wording import listed

_TIE = 9  # decimals


def relative_errors(board: Board) -> pd.Series:
    """Each model's RMSE over the usual baseline's, whichever baseline the board itself shows."""
    scores = board.scores().set_index("model")
    if "rel_rmse" not in scores or not board.run.record.metadata.checked:
        return pd.Series(dtype=float)
    errors = scores["rel_rmse"]
    if board.run.settings.baseline:
        errors = errors / errors.get(_usual_baseline(board), np.nan)
    return errors.dropna().round(_TIE)


def usual_verdicts(board: Board) -> pd.Series:
    """None of a board whose verdicts are against another baseline."""
    verdicts = board.scores().set_index("model")["verdict"]
    is_usual = board.run.settings.baseline in (None, _usual_baseline(board))
    return verdicts if is_usual else verdicts[:0]


def _usual_baseline(board: Board) -> str:
    return MEAN if board.run.record.test.kinds == ["stationary"] else NAIVE


def standings(errors: pd.DataFrame) -> pd.DataFrame:
    """From a row per model and a column per board. Only a model that is on all has a rank."""
    rivals = (errors.notna().sum() - 1).astype(float)
    beaten = errors.rank(ascending=False) - 1  # a tie counts as half
    with np.errstate(divide="ignore"):
        skill = 1 - np.exp(np.log(errors).mean(axis=1))
    table = pd.DataFrame(
        {
            "skill": skill,
            "win_rate": beaten.sum(axis=1) / (errors.notna() * rivals).sum(axis=1),
            "boards": errors.notna().sum(axis=1),
        }
    )
    is_everywhere = table["boards"] == len(errors.columns)
    table["rank"] = skill[is_everywhere].round(_TIE).rank(method="min", ascending=False)
    order = {"rank": True, "boards": False, "skill": False}
    return table.sort_index().sort_values(list(order), ascending=list(order.values()))


def absences(boards: Sequence[Board], errors: pd.DataFrame) -> dict[str, list[str]]:
    """The models that lack a score somewhere, by a sentence that says where and why."""
    statuses = {board.name: board.scores().set_index("model")["status"] for board in boards}
    reasons = {"ok": "no rel_rmse", "timeout": "out of time", "leak": "caught looking ahead"}
    found = defaultdict(list)
    for model in sorted({model for each in statuses.values() for model in each.index}):
        places = defaultdict(list)
        for name, each in statuses.items():
            if pd.isna(errors[name].get(model)):
                status = each.get(model, "not run")
                places[reasons.get(status, status)].append(name)
        if places:
            told = (f"{reason} on {listed(names, 10)}" for reason, names in places.items())
            found["; ".join(told) + "."].append(model)
    return found
