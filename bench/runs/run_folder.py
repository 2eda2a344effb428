"""Writes and reads the tables and the record in a run's folder."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from bench.core.errors import InputError, one_line
from bench.core.folders import read_marker, slug
from bench.core.settings import DEFAULT_TASK, Settings, make_settings
from bench.core.wording import listed
from bench.runs.csv_files import read_saved_csv, write_csv
from bench.runs.run_data import CHOICE_COLUMNS, FORMAT_VERSION, Record, RunData
from bench.runs.study_files import read_study, study_text
from bench.runs.upgrade import upgrade

PUBLIC_TABLES = {"breakdowns.csv", "choices.csv", "run.json", "scores.csv", "study.toml"}
_PARQUET = ("forecasts", "origins", "losses", "repeats")
PRIVATE_TABLES = {"errors.json", *(f"{name}.parquet" for name in _PARQUET)}


def board_name(dataset: str, settings: Settings) -> str:
    task = "" if settings.task == DEFAULT_TASK else f"-{settings.task}"
    horizon = "" if settings.horizon == 1 else f"-h{settings.horizon}"
    return slug(dataset, "data") + task + horizon


def is_published(folder: Path) -> bool:
    return bool(_marker(folder).get("published"))


def _marker(folder: Path) -> dict[str, Any]:
    return read_marker(folder / "run.json", "bench-run")


def is_run(folder: Path) -> bool:
    return bool(_marker(folder)) and not is_published(folder)


def write_run(run: RunData, folder: Path, final: Path) -> None:
    """Writes into `folder`, later renamed to `final`. The study's paths are relative to `final`."""
    for name in _PARQUET:
        if len(table := getattr(run, name)):
            table.to_parquet(folder / f"{name}.parquet", index=False)
    write_scores(run, folder)
    (folder / "study.toml").write_text(study_text(run.settings, final), encoding="utf-8")
    (folder / "run.json").write_text(run.record.model_dump_json(indent=2) + "\n", encoding="utf-8")
    if run.errors:
        traces = {model: trace.splitlines() for model, trace in run.errors.items()}
        (folder / "errors.json").write_text(json.dumps(traces, indent=2) + "\n", encoding="utf-8")


def write_scores(run: RunData, folder: Path) -> None:
    """Writes the tables that hold no prices, and so can be published."""
    write_csv(run.scores, folder / "scores.csv")
    write_csv(run.breakdowns, folder / "breakdowns.csv")
    if len(run.choices):
        write_csv(run.choices, folder / "choices.csv")


def read_run(folder: Path, forecasts: bool = True) -> RunData:
    """Reads a run. `forecasts=False` skips the tables with prices; the board's text needs none."""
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
        tables = {}
        for name in _PARQUET if forecasts else ():
            file = folder / f"{name}.parquet"
            if name in ("forecasts", "origins") or file.exists():
                tables[name] = pd.read_parquet(file)
        if (folder / "choices.csv").exists():
            tables["choices"] = read_saved_csv(folder / "choices.csv", tuple(CHOICE_COLUMNS))
        scores = read_saved_csv(folder / "scores.csv").fillna({"detail": ""})
        tables["scores"] = scores.astype({"rank": "Int64", "direction_rank": "Int64"})
        tables["breakdowns"] = read_saved_csv(folder / "breakdowns.csv")
        settings = make_settings(read_study(folder / "study.toml"))
        _require_whole(tables, settings, folder)
        if stored["format_version"] < FORMAT_VERSION:
            upgrade(stored, tables, settings)
        file = folder / "errors.json"
        traces = json.loads(file.read_bytes()) if file.exists() else {}
        errors = {model: "\n".join(lines) + "\n" for model, lines in traces.items()}
        record = Record.model_validate(stored)
        return RunData(**tables, settings=settings, record=record, errors=errors, folder=folder)
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(
            f"{folder} lacks {Path(error.filename).name}. "
            f"Make it again with: bench run --study {folder / 'study.toml'}"
        ) from None
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"The run in {folder} is damaged. {one_line(error)}") from error


def _require_whole(tables: dict[str, pd.DataFrame], settings: Settings, folder: Path) -> None:
    """Refuses a truncated CSV file, which would parse without error but leave models out."""
    scores, parts = tables["scores"], tables["breakdowns"]
    counts = parts["model"][parts["by"] != "seed"].value_counts()
    counts = counts.reindex(scores["model"][scores["status"] == "ok"])
    lacking = {
        "scores.csv": sorted(set(settings.models) - set(scores["model"])),
        "breakdowns.csv": sorted(counts.index[counts.fillna(0) < counts.max()]),
    }
    for name, models in lacking.items():
        if models:
            raise ValueError(f"{name} lacks rows of {listed(models)}.")
        if not (folder / name).read_bytes().endswith(b"\n"):
            raise ValueError(f"{name} ends in the middle of a line.")
