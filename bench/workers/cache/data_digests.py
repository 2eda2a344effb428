"""Digests of the data that a model is given in a block. Later rows do not affect them."""

import hashlib
from typing import Any

import numpy as np

from bench.backtest.block import Block
from bench.backtest.plan import Span
from bench.core.contract import History

_ARRAYS = ("y", "dates", "covariates", "ahead")  # a history's other fields are hashed as text


class DataDigests:
    """A series' next block usually adds rows to the last one's, so only the new rows are hashed."""

    def __init__(self, horizon: int) -> None:
        self._horizon = horizon
        # By series: the first row and the number of rows last read, and a hash for each column.
        self._read: dict[History, tuple[int, int, list[Any]]] = {}

    def of(self, block: Block) -> bytes:
        digest = hashlib.sha256(repr((block.name, block.pooled, block.cutoffs.tobytes())).encode())
        for span in block.spans:
            shown = block.rows_of(span, self._horizon)
            facts = {name: fact for name, fact in vars(shown).items() if name not in _ARRAYS}
            origins = (span.ends - span.start).tobytes(), shown.ahead.dates.values.tobytes()
            known = {name: values.tobytes() for name, values in shown.ahead.covariates.items()}
            past = [*shown.covariates], shown.dates.dtype, self._columns(span, shown)
            digest.update(repr((facts, origins, known, past)).encode())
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
