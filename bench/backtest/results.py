"""The result of one block, and of all the blocks of a model."""

import math
import time
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from bench.backtest.adapter import BadForecast, Leak
from bench.backtest.block import Block
from bench.core.contract import Forecast
from bench.core.errors import Decline, one_line
from bench.core.wording import printable
from bench.registry.model_selection import Entry

Status = Literal["ok", "failed", "timeout", "leak", "skipped"]


@dataclass(frozen=True)
class Problem:
    """Why a block has no forecasts."""

    status: Status
    reason: str
    place: str = ""
    trace: str = ""

    @classmethod
    def of(cls, error: BaseException, place: str = "") -> "Problem":
        """What it means that a model raised `error`, or that a check of its forecast did."""
        if isinstance(error, Decline):
            return cls("skipped", " ".join(str(error).split()), place)
        if isinstance(error, BadForecast):
            return cls("leak" if isinstance(error, Leak) else "failed", str(error), place)
        return cls("failed", one_line(error), place, "".join(traceback.format_exception(error)))

    def detail(self, label: str) -> str:
        return printable(f"{label}{self.place}: {self.reason}")


@dataclass(frozen=True, eq=False)
class BlockResult:
    outcome: Forecast | Problem  # a forecast has a row for each of the block's origins
    seconds: float = 0.0
    identity: str = ""  # the model's call with its defaults filled in
    read_other_series: bool = False  # whether one series' forecast could see the others' rows
    updates: bool = False  # whether the model could be updated
    chosen: Mapping[str, str] = field(default_factory=dict)
    columns_read: Sequence[str] = ()  # the covariates that the model looked at


@dataclass(eq=False)
class ModelResult:
    """One model's results so far. Only its earliest problem counts, in whatever order they come."""

    entry: Entry
    blocks: list[Block]
    seed: int
    repeat: int = 0  # 0 is the seed shown on the board; --seeds adds others
    done: dict[int, BlockResult] = field(default_factory=dict)
    cached: int = 0
    seconds: float = 0.0
    origins_done: int = 0
    problem: Problem | None = None
    stopped_at: float = math.inf
    fits: int = field(init=False)  # the number of blocks before the first problem

    def __post_init__(self) -> None:
        self.fits = len(self.blocks)

    @property
    def label(self) -> str:
        return self.entry.label

    @property
    def title(self) -> str:
        return f"{self.label} with seed {self.seed}" if self.repeat else self.label

    @property
    def status(self) -> Status:
        return self.problem.status if self.problem else "ok"

    @property
    def waiting(self) -> list[int]:
        return [number for number in range(self.fits) if number not in self.done]

    def add(self, number: int, result: BlockResult) -> None:
        self.seconds += result.seconds
        if isinstance(result.outcome, Problem):
            self.stop_at(number, result.outcome)
        else:
            self.done[number] = result
            self.origins_done += len(self.blocks[number].places)

    def stop_at(self, number: int, problem: Problem) -> None:
        """Gives up this block and the later ones."""
        if number < self.fits:
            self.fits, self.problem, self.stopped_at = number, problem, time.monotonic()

    def forecasts(self) -> list[Forecast]:
        """The forecasts of each block, for a model whose status is `ok`."""
        outcomes = (self.done[number].outcome for number in range(self.fits))
        return [outcome for outcome in outcomes if isinstance(outcome, Forecast)]

    def require_same_parts(self) -> None:
        """Fails a model that gives a part in some blocks only, which could not be compared."""
        given = [] if self.problem else [", ".join(each.parts()) for each in self.forecasts()]
        for number, parts in enumerate(given):
            if parts != given[0]:
                reason = f"gave {parts} after giving {given[0]}"
                self.stop_at(number, Problem("failed", reason, self.blocks[number].place()))
