"""The limits on how much data is read. Sizes are measured after decompression."""

import bench

MAX_BYTES = 2_000_000_000
MAX_CELLS = 250_000_000
MAX_COLUMNS = 30_000
MAX_FILES = 20_000


class Allowance:
    """What is left of the limits, shared by all the files and sheets of one dataset."""

    def __init__(self) -> None:
        self.bytes_left = MAX_BYTES
        self.cells_left = MAX_CELLS

    def spend_bytes(self, count: int, other_cause: str = "") -> None:
        self.bytes_left -= count
        if self.bytes_left < 0:
            raise bench.InputError(
                f"the uncompressed data is over the limit of {MAX_BYTES / 1e9:g} GB{other_cause}. "
                "Keep fewer series, columns or years."
            )

    def spend_cells(self, rows: int, columns: int) -> None:
        if columns > MAX_COLUMNS:
            raise bench.InputError(
                f"it has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Keep fewer."
            )
        self.cells_left -= rows * columns
        if self.cells_left < 0:
            raise bench.InputError(
                f"with {rows:,} rows of {columns:,} columns, empty ones included, the data is over "
                f"the limit of {MAX_CELLS:,} cells. Keep fewer series, columns or years."
            )
