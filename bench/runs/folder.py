"""Writes and reads a run's folder. It appears whole or not at all, and replaces only a run."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from itertools import count
from pathlib import Path

import pandas as pd

from bench.board.figures import FIGURES
from bench.errors import InputError, one_line
from bench.runs.record import FORMAT_VERSION, Record
from bench.runs.run import CHOICE_COLUMNS, Run
from bench.runs.sheets import read_sheet, write_sheet
from bench.runs.study import read_study, study_text
from bench.settings import make_settings

BOARD = "leaderboard.md"
_FILES = {
    BOARD,
    *(f"figures/{name}.png" for name in FIGURES),
    "breakdowns.csv",
    "choices.csv",
    "errors.json",
    "forecasts.parquet",
    "origins.parquet",
    "repeats.parquet",
    "run.json",
    "scores.csv",
    "study.toml",
}


def new_folder(parent: Path, dataset: str) -> Path:
    """An unused path under `parent`, named after the time and the dataset."""
    slug = re.sub(r"[^A-Za-z0-9]+", "-", dataset).strip("-")[:40] or "data"
    name = f"{datetime.now():%Y%m%d-%H%M%S}-{slug}"
    candidates = (parent / (f"{name}-{n}" if n > 1 else name) for n in count(1))
    return next(folder for folder in candidates if not folder.exists())


def require_writable(folder: Path) -> None:
    """Refuses a folder that cannot be written or holds anything but an earlier run."""
    with _reported(folder):
        target = folder.expanduser().resolve()
        if obstacle := _obstacle(target):
            raise InputError(f"{folder} {obstacle}. Give --out a new folder.")
        tempfile.TemporaryDirectory(dir=_nearest_existing(target.parent)).cleanup()


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.parents) if path.exists())


def _obstacle(target: Path) -> str | None:
    """Why a run cannot take the place of what is there."""
    if not target.exists():
        return None
    if not target.is_dir():
        return "is a file"
    if Path.cwd().is_relative_to(target):
        return "is or holds the working directory"
    files = (path for path in target.rglob("*") if path.is_symlink() or not path.is_dir())
    names = (path.relative_to(target).as_posix() for path in files)
    ours = _FILES if _is_run(target) else set()
    stranger = next((name for name in names if name not in ours), None)
    return stranger and f"holds {stranger}, which is no part of a run"


def _is_run(folder: Path) -> bool:
    try:
        return bool(json.loads((folder / "run.json").read_bytes())["format"] == "bench-run")
    except (OSError, ValueError, KeyError, TypeError):
        return False


@contextmanager
def _reported(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:  # the second for ~nobody and loops of links
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot write {folder}: {reason}.") from error


def save(run: Run, folder: Path) -> Run:
    with _reported(folder):
        target = folder.expanduser().resolve()
        obstacle = _obstacle(target)
        if obstacle:  # it may have come during the run, which must not be lost over it
            target = new_folder(target.parent, target.name)
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=".bench-", dir=target.parent))
        new, old = scratch / "new", scratch / "old"
        try:
            new.mkdir()
            _write(run, new, target)
            if target.exists() and not _obstacle(target):
                target.rename(old)
            new.rename(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)
            shutil.rmtree(scratch, ignore_errors=True)
    if obstacle:
        raise InputError(f"{folder} {obstacle}. The run was saved in {target} instead.")
    return replace(run, folder=folder)


def rewrite_board(run: Run, folder: Path) -> None:
    """Renews the page and its figures in a saved run, and touches nothing else."""
    with _reported(folder), tempfile.TemporaryDirectory(prefix=".bench-", dir=folder) as scratch:
        for name in _write_board(run, Path(scratch)):
            (folder / name).parent.mkdir(exist_ok=True)
            Path(scratch, name).replace(folder / name)


def _write(run: Run, folder: Path, final: Path) -> None:
    run.forecasts.to_parquet(folder / "forecasts.parquet", index=False)
    run.origins.to_parquet(folder / "origins.parquet", index=False)
    if len(run.repeats):
        run.repeats.to_parquet(folder / "repeats.parquet", index=False)
    write_sheet(run.scores, folder / "scores.csv")
    write_sheet(run.breakdowns, folder / "breakdowns.csv")
    if len(run.choices):
        write_sheet(run.choices, folder / "choices.csv")
    (folder / "study.toml").write_text(study_text(run.settings, final), encoding="utf-8")
    (folder / "run.json").write_text(run.record.model_dump_json(indent=2) + "\n", encoding="utf-8")
    if run.errors:
        traces = {model: trace.splitlines() for model, trace in run.errors.items()}
        (folder / "errors.json").write_text(json.dumps(traces, indent=2) + "\n", encoding="utf-8")
    _write_board(run, folder)


def _write_board(run: Run, folder: Path) -> list[str]:
    page = run.page()
    page.save(folder / BOARD)
    return [*(chart.path for chart in page.charts), BOARD]


def load(folder: Path, forecasts: bool = True) -> Run:
    """Without `forecasts` the tables that hold prices are left empty; the page needs none."""
    if not _is_run(folder):
        raise InputError(f"{folder} is not a run's folder: it has no run.json written by bench.")
    try:
        stored = json.loads((folder / "run.json").read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError(f"{folder} was written by a later version of bench. Upgrade it.")
        errors = folder / "errors.json"
        traces = json.loads(errors.read_bytes()) if errors.exists() else {}
        tables = {}
        if forecasts and (folder / "repeats.parquet").exists():
            tables["repeats"] = pd.read_parquet(folder / "repeats.parquet")
        for name in ("forecasts", "origins"):
            tables[name] = (
                pd.read_parquet(folder / f"{name}.parquet") if forecasts else pd.DataFrame()
            )
        if (folder / "choices.csv").exists():
            tables["choices"] = read_sheet(folder / "choices.csv", tuple(CHOICE_COLUMNS))
        scores = read_sheet(folder / "scores.csv").fillna({"detail": ""})
        return Run(
            **tables,
            scores=scores.astype({"rank": "Int64", "direction_rank": "Int64"}),
            breakdowns=read_sheet(folder / "breakdowns.csv"),
            settings=make_settings(read_study(folder / "study.toml")),
            record=Record.model_validate(stored),
            errors={model: "\n".join(lines) + "\n" for model, lines in traces.items()},
            folder=folder,
        )
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(
            f"{folder} lacks {Path(error.filename).name}. "
            f"Make it again with: bench run --study {folder / 'study.toml'}"
        ) from None
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"The run in {folder} is damaged. {one_line(error)}") from error
