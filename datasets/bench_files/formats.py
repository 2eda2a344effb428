"""Opens a folder, or a file of any format. The format is detected from the first bytes."""

import gzip
import zipfile
import zlib
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from python_calamine import CalamineError

import bench
from bench_files import limits
from bench_files.cells import Parsed, Sheets, listing
from bench_files.frames import cells_of_frame
from bench_files.header import date_headers
from bench_files.limits import Allowance
from bench_files.parts import Part, join_parts
from bench_files.roles import interpret
from bench_files.text_file import cells_of_text, decoded
from bench_files.workbook import sheets_of_workbook

_GZIP, _PARQUET, _ZIP, _OLD_EXCEL = b"\x1f\x8b", b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_TABLE_SUFFIXES = {
    *(".csv", ".tsv", ".txt", ".gz", ".gzip", ".parquet", ".pq"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
}
_DOCUMENTS = {"readme", "license", "licence", "changelog", "notes", "requirements"}
_DAMAGE = (EOFError, OSError, zlib.error, zipfile.BadZipFile, pa.ArrowException, CalamineError)


def read_path(path: Path, layout: bench.Layout) -> Parsed:
    allowance = Allowance()
    if path.is_dir():
        return _read_folder(path, layout, allowance)
    return _read_file(path, _declared_size(path, allowance), layout, allowance)


def sheets_of(path: Path, sought: set[str], layout: bench.Layout) -> Sheets:
    allowance = Allowance()
    return _open(path, _declared_size(path, allowance), sought, layout, allowance)


def _read_folder(folder: Path, layout: bench.Layout, allowance: Allowance) -> Parsed:
    # Hidden files and Excel's lock files are skipped without a note.
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    files = [path for path in entries if _is_table(path)]
    if not files:
        raise bench.InputError("the folder has no CSV, Excel or Parquet file at its top level.")
    if len(files) > limits.MAX_FILES:
        raise bench.InputError(
            f"the folder has {len(files):,} files, and the limit is {limits.MAX_FILES:,}."
        )
    parts = [
        Part(path.name, _stem(path), partial(_read_file, path, size, layout, allowance))
        for path in files
        for size in [_declared_size(path, allowance)]
    ]
    table = join_parts(parts, "file", layout)
    others = sorted({path.name for path in entries} - {path.name for path in files})
    return replace(table, reading=table.reading | ({"not read": listing(others)} if others else {}))


def _is_table(path: Path) -> bool:
    is_document = path.suffix.lower() == ".txt" and path.stem.lower() in _DOCUMENTS
    return path.suffix.lower() in _TABLE_SUFFIXES and path.is_file() and not is_document


def _stem(path: Path) -> str:
    """`BRK.B.csv.gz` gives `BRK.B`."""
    inner = Path(path.stem)
    return inner.stem if inner.suffix.lower() in _TABLE_SUFFIXES else inner.name


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _declared_size(path: Path, allowance: Allowance) -> int:
    """The uncompressed size that the file declares, checked against the limits before unpacking."""
    if not path.is_file() or path.suffix.lower() in (".json", ".jsonl"):
        raise bench.InputError("only CSV, Excel and Parquet files can be read. Save it as one.")
    size, other_cause = path.stat().st_size, ""
    try:
        start = _start(path)
        if start.startswith(_GZIP) and size > 4:
            with path.open("rb") as file:
                file.seek(-4, 2)
                size = int.from_bytes(file.read(), "little")
            other_cause = f", or else {path.name} is cut short"
        elif start == _PARQUET:
            about = pq.read_metadata(path)
            size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
            allowance.spend_cells(about.num_rows, about.num_columns)
        elif start == _ZIP:
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
    except _DAMAGE as error:
        raise _damaged(path.name, error) from None
    allowance.spend_bytes(size, other_cause)
    return size


def _read_file(path: Path, declared: int, layout: bench.Layout, allowance: Allowance) -> Parsed:
    sheets = _open(path, declared, date_headers(layout), layout, allowance)

    def read(name: str) -> Parsed:
        return interpret(sheets[name](), layout)

    if len(sheets) == 1:
        return read(*sheets)
    return join_parts([Part(name, name, partial(read, name)) for name in sheets], "sheet", layout)


def _open(
    path: Path, declared: int, sought: set[str], layout: bench.Layout, allowance: Allowance
) -> Sheets:
    try:
        start = _start(path)
        if start in (_ZIP, _OLD_EXCEL):
            return sheets_of_workbook(path, sought, layout.sheet, allowance)
        if start == _PARQUET:
            cells = cells_of_frame(_parquet_frame(path, allowance), "Parquet")
        else:
            is_packed = start.startswith(_GZIP)
            read = partial(_unpack, path, declared, allowance) if is_packed else path.read_bytes
            form = "CSV, gzip" if is_packed else "CSV"
            cells = cells_of_text(decoded(read(), layout.encoding), form, sought, allowance)
    except _DAMAGE as error:
        raise _damaged("the file", error) from None
    return {"": lambda: cells}


def _damaged(name: str, error: Exception) -> bench.InputError:
    cause = " ".join(str(error).split())[:200]
    return bench.InputError(f"{name} cannot be opened ({cause}). Save or download it again.")


def _unpack(path: Path, declared: int, allowance: Allowance) -> bytes:
    """gzip declares only its last member's size, and that modulo 4 GiB, so the rest is counted."""
    with gzip.open(path) as file:
        data = file.read(declared)
        if not file.peek(1):
            return data
        while piece := file.read(1 << 22):
            allowance.spend_bytes(len(piece))
        file.seek(0)
        return file.read()


def _parquet_frame(path: Path, allowance: Allowance) -> pd.DataFrame:
    schema = pq.read_schema(path)
    flat = [column.name for column in schema if not pa.types.is_nested(column.type)]
    table = pq.ParquetFile(path, read_dictionary=flat).read(flat)
    # A repeated text is stored once, and the declared size counts it once.
    for column in table.columns:
        for chunk in column.chunks if pa.types.is_dictionary(column.type) else ():
            lengths = pc.binary_length(chunk.dictionary).take(chunk.indices)
            allowance.spend_bytes(pc.sum(lengths).as_py() or 0)
    return table.to_pandas(date_as_object=False)
