"""Notes which covariates a model reads, since a win may rest on one of unknown timing."""

from collections.abc import Callable, Iterator, Mapping

from bench.core.contract import Floats


class WatchedColumns(dict[str, Floats]):
    """Adds to `read` the name of each column whose values are fetched."""

    def __init__(self, columns: Mapping[str, Floats], read: set[str] | None = None) -> None:
        super().__init__(columns)
        self.read = set() if read is None else read  # dataclasses.asdict passes the columns alone

    def __getitem__(self, name: str) -> Floats:
        values = super().__getitem__(name)
        self.read.add(name)
        return values

    def __iter__(self) -> Iterator[str]:
        """Defining this makes `dict(columns)` and `{**columns}` use `__getitem__`."""
        return super().__iter__()

    get, items, values = Mapping.get, Mapping.items, Mapping.values  # type: ignore[assignment]


def unwatched(columns: Mapping[str, Floats]) -> dict[str, Floats]:
    """For the harness, whose copying is no reading by a model."""
    return dict(dict.items(columns) if isinstance(columns, dict) else columns)


def watched_like(source: Mapping[str, Floats], columns: dict[str, Floats]) -> dict[str, Floats]:
    """`columns`, of which a reading counts as one of `source`."""
    return WatchedColumns(columns, source.read) if isinstance(source, WatchedColumns) else columns


def map_columns(
    columns: Mapping[str, Floats], change: Callable[[str, Floats], Floats]
) -> dict[str, Floats]:
    return watched_like(columns, {n: change(n, values) for n, values in unwatched(columns).items()})
