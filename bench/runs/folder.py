"""Writes and reads a run's folder. It appears whole or not at all, and replaces only a run."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from bench.board.figures import FIGURES
from bench.errors import InputError, one_line
from bench.folders import FolderKind, read_marker, reported, slug
from bench.runs.record import FORMAT_VERSION, Record
from bench.runs.run import CHOICE_COLUMNS, Run
from bench.runs.sheets import read_sheet, write_sheet
from bench.runs.study import read_study, study_text
from bench.runs.upgrade import upgraded
from bench.scratch import scratch_folder
from bench.settings import make_settings
from bench.wording import listed

BOARD = "leaderboard.md"
PUBLIC_FILES = {
    BOARD,
    *(f"figures/{name}.png" for name in FIGURES),
    "breakdowns.csv",
    "choices.csv",
    "run.json",
    "scores.csv",
    "study.toml",
}
_FILES = PUBLIC_FILES | {"errors.json", "forecasts.parquet", "origins.parquet", "repeats.parquet"}


def board_name(dataset: str, horizon: int) -> str:
    return slug(dataset, "data") + f"-h{horizon}" * (horizon > 1)


def is_published(folder: Path) -> bool:
    return bool(_marker(folder).get("published"))


def _marker(folder: Path) -> dict[str, Any]:
    return read_marker(folder / "run.json", "bench-run")


def _own_files(folder: Path) -> set[str]:
    return _FILES if _marker(folder) and not is_published(folder) else set()


_RUN = FolderKind("run", _own_files)
require_writable = _RUN.require_writable


def save(run: Run, folder: Path) -> Run:
    _RUN.write(folder, partial(_write, run))
    return replace(run, folder=folder)


def rewrite_board(run: Run, folder: Path) -> None:
    """Renews the page and its figures in a saved run, and touches nothing else."""
    with reported(folder), scratch_folder(folder) as scratch:
        for name in _write_board(run, scratch):
            (folder / name).parent.mkdir(exist_ok=True)
            (scratch / name).replace(folder / name)


def _write(run: Run, folder: Path, final: Path) -> None:
    run.forecasts.to_parquet(folder / "forecasts.parquet", index=False)
    run.origins.to_parquet(folder / "origins.parquet", index=False)
    if len(run.repeats):
        run.repeats.to_parquet(folder / "repeats.parquet", index=False)
    write_scores(run, folder)
    (folder / "study.toml").write_text(study_text(run.settings, final), encoding="utf-8")
    (folder / "run.json").write_text(run.record.model_dump_json(indent=2) + "\n", encoding="utf-8")
    if run.errors:
        traces = {model: trace.splitlines() for model, trace in run.errors.items()}
        (folder / "errors.json").write_text(json.dumps(traces, indent=2) + "\n", encoding="utf-8")
    _write_board(run, folder)


def write_scores(run: Run, folder: Path) -> None:
    """The tables that hold no prices."""
    write_sheet(run.scores, folder / "scores.csv")
    write_sheet(run.breakdowns, folder / "breakdowns.csv")
    if len(run.choices):
        write_sheet(run.choices, folder / "choices.csv")


def _write_board(run: Run, folder: Path) -> list[str]:
    page = run.page()
    page.save(folder / BOARD)
    return [*(chart.path for chart in page.charts), BOARD]


def load(folder: Path, forecasts: bool = True) -> Run:
    """Without `forecasts` the tables that hold prices are left empty; the page needs none."""
    if not (stored := _marker(folder)):
        raise InputError(f"{folder} is not a run's folder: it has no run.json written by bench.")
    if forecasts and stored.get("published"):
        raise InputError(
            f"{folder} is a published board, which holds no forecasts. "
            f"Make them again with: bench run --study {folder / 'study.toml'}"
        )
    try:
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
        run = Run(
            **tables,
            scores=scores.astype({"rank": "Int64", "direction_rank": "Int64"}),
            breakdowns=read_sheet(folder / "breakdowns.csv"),
            settings=make_settings(read_study(folder / "study.toml")),
            record=Record.model_validate(stored),
            errors={model: "\n".join(lines) + "\n" for model, lines in traces.items()},
            folder=folder,
        )
        _require_whole(run, folder)
        return upgraded(run)
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(
            f"{folder} lacks {Path(error.filename).name}. "
            f"Make it again with: bench run --study {folder / 'study.toml'}"
        ) from None
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"The run in {folder} is damaged. {one_line(error)}") from error


def _require_whole(run: Run, folder: Path) -> None:
    """A CSV file that was cut short still reads, and the board would then lack models."""
    scores, parts = run.scores, run.breakdowns[run.breakdowns["by"] != "seed"]
    counts = parts["model"].value_counts().reindex(scores["model"][scores["status"] == "ok"])
    lacking = {
        "scores.csv": sorted(set(run.settings.models) - set(scores["model"])),
        "breakdowns.csv": sorted(counts.index[counts.fillna(0) < counts.max()]),
    }
    for name, models in lacking.items():
        if models:
            raise ValueError(f"{name} lacks rows of {listed(models)}.")
        if not (folder / name).read_bytes().endswith(b"\n"):
            raise ValueError(f"{name} ends in the middle of a line.")
