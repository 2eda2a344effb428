"""Digests of all that a model is shown in a block, and of nothing after it."""

import hashlib
from typing import Any

import numpy as np

from bench.backtest.block import Block
from bench.backtest.plan import Span
from bench.core.contract import History

_ARRAYS = ("y", "dates", "covariates", "ahead")  # a history's other fields count by their text


class DataDigests:
    """A series' next block mostly shows the same rows and some more, so only those are read."""

    def __init__(self, horizon: int) -> None:
        self._horizon = horizon
        # By series: the first row and the number of rows last read, and a hash for each column.
        self._read: dict[History, tuple[int, int, list[Any]]] = {}

    def of(self, block: Block) -> bytes:
        digest = hashlib.sha256(repr((block.name, block.pooled, len(block.cutoffs))).encode())
        digest.update(block.cutoffs.tobytes())
        for span in block.spans:
            shown = block.rows_of(span, self._horizon)
            ahead = shown.ahead
            arrays = [span.ends - span.start, ahead.dates.values, *ahead.covariates.values()]
            facts = {name: fact for name, fact in vars(shown).items() if name not in _ARRAYS}
            names = [*shown.covariates], [*ahead.covariates], shown.dates.dtype
            sizes = [len(array) for array in arrays]
            digest.update(repr((facts, names, sizes, self._columns(span, shown))).encode())
            for array in arrays:
                digest.update(array.tobytes())
        return digest.digest()

    def _columns(self, span: Span, shown: History) -> list[bytes]:
        columns = [shown.dates.asi8, shown.y, *shown.covariates.values()]
        start, rows, hashes = self._read.get(span.history, (None, 0, []))
        if start != span.start or rows > len(shown.y):
            rows, hashes = 0, [hashlib.sha256() for _ in columns]
        for running, column in zip(hashes, columns, strict=True):
            running.update(np.ascontiguousarray(column[rows:]).data)
        self._read[span.history] = span.start, len(shown.y), hashes
        return [running.digest() for running in hashes]
