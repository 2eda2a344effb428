"""Reads the sheets of a spreadsheet."""

import io
import re
import warnings
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import bench
from bench_files.cells import PADDING, Cells, NoTableError, Sheets, unknown
from bench_files.frames import column_of
from bench_files.header import SAMPLE_ROWS, Row, find_header, is_header
from bench_files.limits import Allowance
from bench_files.text_file import cells_of_text

_COVER_ROWS = 50
_EXTENT = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d+)"')


def sheets_of_workbook(
    path: Path, sought: set[str], chosen: str | None, allowance: Allowance
) -> Sheets:
    if zipfile.is_zipfile(path):
        _check_archive(path, allowance)
    content = io.BytesIO(path.read_bytes())  # given a path, calamine would trust its suffix
    with warnings.catch_warnings():  # about how pandas calls calamine
        warnings.filterwarnings("ignore", "The default load_merged_cells", DeprecationWarning)
        sheets = pd.read_excel(
            content, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    names = [name for name in sheets if not chosen or name.lower() == chosen.lower()]
    if not names:
        raise unknown("--sheet", str(chosen), "sheets", sheets)
    headed = [name for name in names if any(is_header(row, sought) for row in _top(sheets[name]))]

    def read(name: str) -> Cells:
        if headed and name not in headed and len(sheets[name]) < _COVER_ROWS:
            raise NoTableError("it is a cover or a table of contents.")
        return _cells(sheets[name], name, sought, allowance)

    return {name: partial(read, name) for name in names}


def _check_archive(path: Path, allowance: Allowance) -> None:
    """A sheet is unpacked as a full rectangle, so one stray cell far away can fill the memory."""
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        if not {"[Content_Types].xml", "mimetype"}.intersection(names):
            raise bench.InputError("it is a zip archive. Unpack it, and name the file or folder.")
        for name in (name for name in names if name.startswith("xl/worksheets/")):
            with archive.open(name) as sheet:
                if extent := _EXTENT.search(sheet.read(4096)):
                    letters = enumerate(reversed(extent[1]))
                    columns = sum((letter - 64) * 26**power for power, letter in letters)
                    allowance.spend_cells(int(extent[2]), columns)


def _top(sheet: pd.DataFrame) -> list[Row]:
    return [[str(cell).strip(PADDING) for cell in row] for row in sheet[:SAMPLE_ROWS].to_numpy()]


def _cells(sheet: pd.DataFrame, name: str, sought: set[str], allowance: Allowance) -> Cells:
    form = f"spreadsheet, sheet {name!r}"
    if sheet.shape[1] == 1:  # a CSV file that was opened with the wrong separator
        return cells_of_text("\n".join(map(str, sheet[0])), form, sought, allowance)
    header = find_header(_top(sheet), sought)
    body = sheet[header.last :]
    columns = [column_of(values.where(values != "")) for _, values in body.items()]
    row_numbers = header.last + 1 + np.arange(len(body))
    reading = {"format": form, "header": header.place("row")}
    return Cells(columns, header.names, row_numbers, "row", reading, header.tickers)
