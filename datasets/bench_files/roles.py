"""Decides which column holds the dates, which the series' names and which numbers."""

import re
import unicodedata
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

import bench
from bench_files.calendar_columns import find_dates, read_calendar
from bench_files.cells import Cells, NoTableError, Parsed, categories, is_text, listing, unknown
from bench_files.numbers import Numbers, holds_numbers, read_numbers
from bench_files.rows import data_rows
from bench_files.stacking import ONE_SERIES, first_table
from bench_files.vocabulary import FIELDS, LIKELY_SERIES_HEADERS, SURE_SERIES_HEADERS, is_measure
from bench_files.wide import FROM_HEADERS, UNNAMED, refuse_ambiguous_y, to_long, with_tickers

_LETTERS = {name[0]: name for name in ("timestamp", "open", "high", "low", "close", "volume")}
_RATIO = r"^(\d+(?:\.\d+)?) ?(?:[:/]|-?for-?) ?(\d*[1-9]\d*(?:\.\d+)?)$"


def interpret(cells: Cells, layout: bench.Layout) -> Parsed:
    cells = _with_letters_spelled_out(cells, layout)
    date = find_dates(cells, layout.date_column)
    if len(cells.row_numbers):
        cells = data_rows(cells, date)
    if not len(cells.row_numbers):
        raise NoTableError("it has a header but no rows of data.")
    if cells.titles and layout.series_column != ONE_SERIES:
        named = {bench.column_name(header): at for at, header in enumerate(cells.headers)}
        if _series_column(cells, named, layout.series_column) is None:
            cells = first_table(cells, date)
    revised = _is_from_fred(cells.headers, date)
    stamps, cells = read_calendar(cells, date, layout)
    cells = _with_ratios_as_numbers(with_tickers(cells, date, stamps["ds"], layout))
    if cells.tickers:
        places = [
            at
            for at, (ticker, header) in enumerate(zip(cells.tickers, cells.headers, strict=True))
            if ticker and header
            if bench.column_name(header) in (*FIELDS, UNNAMED) or holds_numbers(cells.columns[at])
        ]
        numbers = read_numbers(cells, places, set(places), layout.decimal)
        headers = ["" if at == date else name for at, name in enumerate(cells.headers)]
        table = to_long(replace(cells, headers=headers), stamps, numbers, layout)
    else:
        table, numbers = _from_rows(cells, date, stamps, layout)
    mark = {"decimal mark": {".": "point", ",": "comma"}[numbers.mark]} if numbers.mark else {}
    notes = [*cells.notes, *numbers.notes, *table.notes]
    return Parsed(table.frame, cells.reading | mark | table.reading, notes, table.markets, revised)


def _is_from_fred(headers: list[str], date: int) -> bool:
    codes = [name for at, name in enumerate(headers) if name and at != date and name != "VALUE"]
    is_coded = all(re.fullmatch(r"[A-Z\d_]+", code) and not is_measure(code) for code in codes)
    return headers[date] == "observation_date" or (headers[date] == "DATE" and is_coded)


def _from_rows(
    cells: Cells, date: int, stamps: pd.DataFrame, layout: bench.Layout
) -> tuple[Parsed, Numbers]:
    places = _positions(cells, date, layout.target)
    keys, reading = dict(stamps.items()), {"shape": "one series"}
    notes: list[str] = []
    if (series := _series_column(cells, places, layout.series_column)) is not None:
        labels, header = categories(cells.columns[series]), cells.headers[series]
        if (is_missing := labels.isna()).any():
            raise bench.InputError(f"{cells.where(is_missing.argmax())} has no {header}.")
        keys["unique_id"], notes = _one_spelling(labels, stamps["ds"])
        reading = {"shape": "long", "series": f"column {header!r}"}
    if "group" in places:
        keys["group"] = categories(cells.columns[places["group"]])
    target = bench.column_name(layout.target or "y")
    strict = {at for name, at in places.items() if name in (*FIELDS, target)} - {series}
    names = {
        at: name
        for name, at in places.items()
        if at in strict or (at != series and _is_value(cells, name, at))
    }
    numbers = read_numbers(cells, list(names), names if len(names) == 1 else strict, layout.decimal)
    columns = {names[at]: values for at, values in numbers.values.items()}
    used = names | ({places["group"]: "group"} if "group" in places else {})
    reading["columns"] = ", ".join(f"{name} = {cells.headers[at]!r}" for at, name in used.items())
    if unused := [cells.headers[at] for at in places.values() if at not in used and at != series]:
        reading["columns not used"] = listing(unused)
    if not layout.target and "unique_id" not in keys:
        refuse_ambiguous_y([cells.headers[at] for at in names], cells.headers[date])
    markets = tuple(columns) if cells.is_wide else ()
    return Parsed(pd.DataFrame(columns | keys, copy=False), reading, notes, markets), numbers


def _is_value(cells: Cells, name: str, at: int) -> bool:
    is_label = name in ("group", "ds", *SURE_SERIES_HEADERS, "code", "id")
    return not is_label and holds_numbers(cells.columns[at])


def _positions(cells: Cells, date: int, target: str | None) -> dict[str, int]:
    """Each column's position by its name. A column without a name is a saved index."""
    named = [
        (bench.column_name(header), header, at)
        for at, header in enumerate(cells.headers)
        if at != date and not re.fullmatch(r"(Unnamed: \d+)?", header)
    ]
    places: dict[str, int] = {}
    # Of "Vol" and "Volume", the second is the volume.
    for name, header, at in sorted(named, key=lambda each: each[0] != each[1].lower()):
        first = places.setdefault(name or f"column_{at + 1}", at)
        if first == at or cells.columns[first].equals(cells.columns[at]):
            continue
        if name in ([bench.column_name(target)] if target else bench.DEFAULT_TARGETS):
            raise bench.InputError(
                f"the columns {cells.headers[first]!r} and {header!r} have the same name. "
                "Rename one of them, or name another column with --target."
            )
        places[f"{name}_{at + 1}"] = at
    return dict(sorted(places.items(), key=lambda item: item[1]))


def _series_column(cells: Cells, places: dict[str, int], chosen: str | None) -> int | None:
    # FROM_HEADERS only gets here when --target has picked one of the headers.
    if chosen in (FROM_HEADERS, ONE_SERIES) and chosen not in places:
        return None
    if chosen:
        if bench.column_name(chosen) not in places:
            raise unknown("--series-column", chosen, "columns", cells.headers)
        return places[bench.column_name(chosen)]
    for name in (*SURE_SERIES_HEADERS, *LIKELY_SERIES_HEADERS):
        if name in places and (column := cells.columns[places[name]]).null_count < len(column):
            if name in SURE_SERIES_HEADERS:
                return places[name]
            # A constant column does not name series, and one that never repeats numbers the rows.
            distinct = pc.count_distinct(column).as_py()
            if 1 < distinct < len(column) * 0.9:
                return places[name]
    return None


def _one_spelling(names: pd.Categorical, dates: pd.Series) -> tuple[pd.Categorical, list[str]]:
    """Merges `aapl` into `AAPL`, unless both have a row on one date, as `BP.` and `BP` can."""
    spellings = names.categories.to_series(index=range(len(names.categories)))
    folded = spellings.map(lambda name: unicodedata.normalize("NFKC", name).casefold().rstrip("."))
    if folded.is_unique:
        return names, []
    rows = pd.DataFrame({"code": names.codes, "date": dates}).drop_duplicates()
    rows["name"] = folded.to_numpy()[rows["code"]]
    distinct = folded.isin(rows["name"][rows.duplicated(["name", "date"])])
    counts = rows["code"].value_counts().sort_index()
    codes = counts.groupby(folded).transform("idxmax").mask(distinct, spellings.index.to_series())
    typos = [f"{spellings[a]!r} as {spellings[b]!r}" for a, b in codes.items() if a != b]
    merged = pd.Categorical.from_codes(codes.to_numpy(int)[names.codes], names.categories)
    return merged.remove_unused_categories(), [f"Read {listing(typos)}."] if typos else []


def _with_letters_spelled_out(cells: Cells, layout: bench.Layout) -> Cells:
    """Some web services use the headers `t,o,h,l,c,v`. In capitals these are tickers."""
    is_chosen = {layout.target, layout.date_column} & _LETTERS.keys()
    if is_chosen or not set("ohlc") <= set(cells.headers):
        return cells
    return replace(cells, headers=[_LETTERS.get(header, header) for header in cells.headers])


def _with_ratios_as_numbers(cells: Cells) -> Cells:
    """A split may be written `4:1`, `4/1` or `4-for-1`."""
    columns = list(cells.columns)
    for at, header in enumerate(cells.headers):
        if bench.column_name(header) == "split" and is_text(columns[at]):
            texts = categories(columns[at])
            spellings = pd.Series(texts.categories, dtype=object)
            shares = spellings.str.extract(_RATIO).astype(float)
            if (ratios := shares[0] / shares[1]).notna().any():
                numbers = ratios.fillna(pd.to_numeric(spellings, "coerce"))
                columns[at] = pa.chunked_array([numbers.reindex(texts.codes).to_numpy()])
    return replace(cells, columns=columns)
