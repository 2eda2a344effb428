"""Finds and loads the data of the studies."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

import bench
from bench_replicate.catalogue import Input, Study

# Each input's table, by its name. The columns are `unique_id`, `ds`, the target and any covariates.
Data = Mapping[str, pd.DataFrame]
Sources = Mapping[str, str]

_SLACK_DAYS = 7
_FEWEST_ROWS_WITHOUT_START = 600


def locate(studies: Sequence[Study], given: Sequence[str]) -> dict[str, str]:
    """Maps each input to its dataset. With --dataset, only the live sources in it are used."""
    live = {each.name: each.live for study in studies for each in study.inputs}
    if not given:
        return live
    names = {name.lower(): name for name in live}
    sources: dict[str, str] = {}
    folders = []
    for text in given:
        name, source = _split(text)
        if name is None and Path(source).expanduser().is_dir():
            folders.append(Path(source).expanduser())
            continue
        if name is None and len(live) == 1:
            (name,) = live
        elif name is None:
            name = _input_named_in(source, list(live))
        if name.lower() not in names:
            raise bench.InputError(f"No input is called {name!r}. Choose from: {', '.join(live)}.")
        if names[name.lower()] in sources:
            raise bench.InputError(f"--dataset gives {name} twice. Keep one.")
        sources[names[name.lower()]] = source
    return {name: sources.get(name) or _file_for(name, folders, live[name]) for name in live}


def _split(text: str) -> tuple[str | None, str]:
    name, source = None, text
    if (named := re.fullmatch(r"(\w+)=(.*)", text)) and not Path(text).exists():
        name, source = named.groups()
    if not source.strip():
        raise bench.InputError(f"--dataset {text!r} names no data. Give a file or a folder.")
    return name, source


def _is_named_after(file: str, name: str) -> bool:
    return name.lower() in re.split(r"[^a-z0-9]+", Path(file).name.lower())


def _input_named_in(source: str, names: Sequence[str]) -> str:
    found = [name for name in names if _is_named_after(source, name)]
    if len(found) != 1:
        raise bench.InputError(
            f"Say which input {source} is with --dataset NAME=PATH. Choose from: "
            f"{', '.join(names)}."
        )
    return found[0]


def _file_for(name: str, folders: Sequence[Path], live: str) -> str:
    files = (path for folder in folders for path in folder.glob("[!.]*") if path.is_file())
    found = sorted({str(path) for path in files if _is_named_after(path.name, name)})
    if len(found) > 1:
        raise bench.InputError(
            f"{name} could be {' or '.join(found[:5])}. Choose with --dataset {name}=PATH."
        )
    if not found:
        raise bench.InputError(
            f"No file is given for {name}. Add --dataset {name}=PATH, or download it with "
            f"--dataset '{name}={live}'."
        )
    return found[0]


def load_all(study: Study, sources: Sources) -> Data:
    return {each.name: load(each, sources[each.name]) for each in study.inputs}


def load(wanted: Input, source: str) -> pd.DataFrame:
    """Loads the study's period only, as results on other dates could not be compared with it."""
    try:
        read = bench.inspect(source, start=wanted.start, end=wanted.end, **wanted.options)
    except bench.InputError as error:
        raise bench.InputError(f"{wanted.name}: {error}") from None
    is_panel = "series" in wanted.options
    if len(read.series) > 1 and not is_panel:
        raise bench.InputError(
            f"{wanted.name} must be one series, but {read.name} holds {len(read.series):,}."
        )
    for name, dates in read.frame.groupby("unique_id")["ds"]:
        _require_period(wanted, str(name), dates)
    frame = read.frame.drop(columns="group", errors="ignore")
    if read.target not in bench.MARKET_COLUMNS:
        frame = frame[["unique_id", "ds", read.target]].rename(columns={read.target: "close"})
    if frame[target_of(frame)].min() <= 0:
        raise bench.InputError(f"{wanted.name} must stay above 0, but {read.name} does not.")
    return frame.assign(unique_id=frame["unique_id"].str.upper() if is_panel else wanted.name)


def _require_period(wanted: Input, name: str, dates: pd.Series) -> None:
    first, last = dates.iloc[0], dates.iloc[-1]
    slack = pd.Timedelta(days=wanted.spacing_days + _SLACK_DAYS)
    if wanted.start:
        begins, period = first - pd.Timestamp(wanted.start) < slack, f"from {wanted.start}"
    else:
        begins = len(dates) >= _FEWEST_ROWS_WITHOUT_START
        period = f"for at least {_FEWEST_ROWS_WITHOUT_START} rows"
    if not begins or pd.Timestamp(wanted.end) - last >= slack:
        raise bench.InputError(
            f"The study needs {wanted.name} {period} up to {wanted.end}, but in that period "
            f"{name} only covers {first:%Y-%m-%d} to {last:%Y-%m-%d}."
        )
    spacing = dates.diff().median() / pd.Timedelta(days=1)
    if not 0.9 <= spacing / wanted.spacing_days <= 1.1:
        kind = "daily" if wanted.spacing_days == 1 else "quarterly"
        raise bench.InputError(
            f"The study needs {kind} rows of {wanted.name}, but those of {name} are "
            f"{spacing:.3g} days apart."
        )


def target_of(frame: pd.DataFrame) -> str:
    return str(frame.columns[2])


def closes(frame: pd.DataFrame) -> pd.DataFrame:
    """The target without covariates, renamed to `close` so that bench treats it as a price."""
    return frame.iloc[:, :3].set_axis(["unique_id", "ds", "close"], axis="columns")


def shown(source: str) -> str:
    """A file's name without its folders, which a published report must not reveal."""
    path = Path(source).expanduser()
    return path.resolve().name if source in (".", "..") else path.name
