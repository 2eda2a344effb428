"""Records which covariates a model reads, since a win may rest on one of unknown timing."""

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


def map_columns(
    columns: Mapping[str, Floats], change: Callable[[str, Floats], Floats]
) -> dict[str, Floats]:
    """Changes each column without counting that as a read. Reads of the result do count."""
    if not isinstance(columns, WatchedColumns):
        return {name: change(name, values) for name, values in columns.items()}
    changed = {name: change(name, values) for name, values in dict.items(columns)}
    return WatchedColumns(changed, columns.read)
