"""Groups a plan's spans into blocks, the unit of work, caching, time limits and failure."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bench.backtest.barrier import ahead_of, sliced
from bench.backtest.plan import Plan, Span, window_start
from bench.core.contract import History, Rows, date_text
from bench.data.dataset import Dates
from bench.registry.member import Pool

FITTING = -1  # in place of an origin's number, while a block is at no single origin


@dataclass(frozen=True, eq=False)
class Block:
    """One fit from scratch, of a series or a pool of them, and the origins up to the next."""

    name: str
    spans: tuple[Span, ...]  # a pooled model also learns from spans that have no origins
    cutoffs: Dates  # the fit sees the rows up to the first
    places: Rows  # the positions of its origins among all origins of the plan
    pooled: bool = False

    @classmethod
    def of(cls, span: Span, first_place: int = 0) -> "Block":
        places = first_place + np.arange(len(span.ends))
        return cls(span.history.name, (span,), span.cutoffs, places)

    @property
    def first_cutoff(self) -> str:
        return date_text(pd.Timestamp(self.cutoffs[0]))

    @property
    def training_rows(self) -> int:
        """The training rows of the shortest series that is forecast."""
        fitted = (span for span in self.spans if len(span.ends))
        return min(rows_until(span.history, self.cutoffs[0]) - span.start for span in fitted)

    def place(self, origin: int = FITTING, cutoff: np.datetime64 | None = None) -> str:
        """Names the series and the cutoff of one of its origins, for a message."""
        for span in self.spans if origin != FITTING else ():
            if origin < len(span.ends):
                date = pd.Timestamp(span.cutoffs[origin] if cutoff is None else cutoff)
                return f" on {span.history.name} at cutoff {date_text(date)}"
            origin -= len(span.ends)
        return f" on {self.name} at cutoff {self.first_cutoff}"

    def seed(self, run_seed: int, identity: str) -> int:
        """The block's own seed, which depends neither on the workers nor on other models."""
        key = repr((run_seed, identity, self.name, self.first_cutoff))
        return int.from_bytes(hashlib.sha256(key.encode()).digest()[:4], "big") >> 1

    def rows_of(self, span: Span, horizon: int) -> History:
        """The span's rows from its start to the block's last cutoff. Models get only copies."""
        last = rows_until(span.history, self.cutoffs[-1])
        return sliced(span.history, slice(span.start, last), ahead_of(span.history, last, horizon))


def rows_until(history: History, cutoff: np.datetime64) -> int:
    return int(history.dates.values.searchsorted(cutoff, "right"))


def make_blocks(plan: Plan, pool: Pool) -> list[Block]:
    spans = plan.spans
    firsts = np.cumsum([0, *(len(span.ends) for span in spans[:-1])]).tolist()
    singles = [Block.of(span, first) for span, first in zip(spans, firsts, strict=True)]
    histories = [*(tested.history for tested in plan.tested), *plan.untested]
    if pool == "series" or len(histories) == 1:
        return singles

    refit = plan.refit or plan.origins
    at_refit: dict[int, dict[str, Block]] = defaultdict(dict)
    for single in singles:
        at_refit[int(plan.cutoffs.searchsorted(single.cutoffs[0])) // refit][single.name] = single
    pools: dict[str, list[History]] = defaultdict(list)
    for history in sorted(histories, key=lambda history: history.name):
        group = f"group {history.group}" if history.group else "the series without a group"
        pools["all series" if pool == "all" else group].append(history)
    pooled = (
        _pooled(name, members, tested, plan.cutoffs[number * refit :][:refit], plan)
        for name, members in pools.items()
        for number, tested in sorted(at_refit.items())
    )
    return [block for block in pooled if len(block.places)]


def _pooled(
    name: str, members: list[History], tested: dict[str, Block], cutoffs: Dates, plan: Plan
) -> Block:
    """Past rows alone decide which series the fit learns from, so there is no survivor bias."""
    spans, places = [], [np.empty(0, np.int64)]
    for history in members:
        if (rows := rows_until(history, cutoffs[0])) >= plan.rows_to_join:
            single = tested.get(history.name)
            ends = single.spans[0].ends if single else places[0]
            spans.append(Span(history, window_start(rows, plan.window), ends))
            places += [single.places] if single else []
    return Block(name, tuple(spans), cutoffs, np.concatenate(places), pooled=True)
