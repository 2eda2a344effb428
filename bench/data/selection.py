"""`--series`: keeps some series of a panel."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from bench.core.errors import InputError
from bench.core.wording import listed
from bench.data.long_table import LongTable


class Names:
    """Finds a series by its name, or as others spell it: BRK.B, brk-b and BRK_B are one."""

    def __init__(self, names: Sequence[str | None]) -> None:
        self._exact: dict[str, list[int]] = {}
        self._loose: dict[str, list[int]] = {}
        for code, name in enumerate(names):
            if name is not None:
                self._exact.setdefault(name, []).append(code)
                self._loose.setdefault(_loose(name), []).append(code)

    def find(self, name: str) -> list[int]:
        return self._exact.get(name) or self._loose.get(_loose(name), [])


def _loose(name: str) -> str:
    return re.sub(r"[\s./_-]+", ".", unicodedata.normalize("NFKC", name).strip().casefold())


def select(name: str, table: LongTable, wanted: Sequence[str]) -> LongTable:
    """The series that `wanted` names, by their own name or their group's."""
    names, groups = Names(table.names), Names(table.groups)

    def codes_of(text: str, separators: Sequence[str] = (",", " ")) -> list[int]:
        if found := names.find(text) or groups.find(text):
            return found
        if not separators:
            known = sorted({group for group in table.groups if group})
            raise InputError(
                f"--series: {name} has no series {text!r}. It has {listed(table.names, 10)}"
                + (f", in the groups {listed(known, 12)}." if known else ".")
            )
        parts = filter(None, map(str.strip, text.split(separators[0])))
        return [code for part in parts for code in codes_of(part, separators[1:])]

    chosen = [code for text in wanted for code in codes_of(text)]
    if not chosen:
        raise InputError("--series names no series.")
    return table.where(np.isin(table.codes, chosen))
