"""The one definition of a run's settings, shared by the CLI, study files and `bench.run`."""

import os
import reprlib
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, StringConstraints, ValidationError, model_validator

from bench.core.errors import InputError, suggestion
from bench.core.settings.data import DataSettings
from bench.core.settings.fields import (
    MAX_ROWS,
    Moment,
    RowCount,
    is_rate,
    lower_name,
    setting,
    split_names,
)

DEFAULT_TASK = "value"
MAX_HORIZON = 10_000
MAX_JOBS = 1_024
MAX_SEEDS = 1_000
_HIGHEST_BARE_RATE = 0.2  # above it, 0.25 or 5 is more likely meant as a percentage


def _refit(value: Any) -> Any:
    if value != "never" and not (str(value).isdecimal() and 0 < int(value) <= MAX_ROWS):
        raise ValueError("give a number of origins, or 'never'")
    return value


def _risk_free(value: Any) -> str:
    """An annual rate in percent, such as `4%`, or the name of a dataset."""
    if not isinstance(value, str | Real | os.PathLike):
        raise ValueError("give a rate such as 4%, or a name or a path")
    if not is_rate(text := str(value).strip()):
        return text
    number = float(text.removesuffix("%").replace(",", "."))
    if not text.endswith("%"):
        if abs(number) > _HIGHEST_BARE_RATE:
            raise ValueError(f"write a percentage with its sign, as in {number:g}%")
        number *= 100
    if number <= -100:
        raise ValueError("a rate must be above -100%")
    return f"{number:g}%"


def _scheduler(value: Any) -> Any:
    is_dasks = hasattr(value, "scheduler_info")  # as both a client and a cluster have
    if not (value is None or isinstance(value, str) or is_dasks):
        raise ValueError("give an address, a Dask Client or a Dask cluster")
    return value


class Settings(DataSettings):
    """Everything that a study file can hold."""

    models: tuple[str, ...] = setting(
        ("all",),
        "all, or names and calls: 'drift, arima(order=(5,1,0))'.",
        "Models",
        "LIST",
        repeats=True,
    )
    plugins: tuple[Path, ...] = setting(
        (), "A plugin in a .py file. Repeat the option for several.", "Models", "FILE", repeats=True
    )

    task: Annotated[str, BeforeValidator(lower_name)] = setting(
        DEFAULT_TASK, "What to forecast, such as value or direction.", "Backtest", "NAME"
    )
    horizon: int = setting(1, "Forecast steps 1 to H.", "Backtest", "H", ge=1, le=MAX_HORIZON)
    origins: RowCount | None = setting(
        None, "Test the last N origins. Default: the last fifth, at most 1,000.", "Backtest", "N"
    )
    test_start: Moment | None = setting(
        None, "Test every origin whose first target is on or after DATE.", "Backtest", "DATE"
    )
    min_history: int | None = setting(
        None,
        "The rows that a series needs to join a panel. Default: 250, or fewer for short data.",
        "Backtest",
        "N",
        ge=2,
        le=MAX_ROWS,
    )
    step: RowCount = setting(1, "Rows between origins.", "Backtest", "N")
    refit: Annotated[int | Literal["never"], BeforeValidator(_refit)] | None = setting(
        None, "Fit from scratch every N origins, or never. Default: yearly.", "Backtest", "N"
    )
    update: RowCount | None = setting(
        None, "Between fits, re-estimate from the last parameters every N origins.", "Backtest", "N"
    )
    window: int | None = setting(
        None, "A fit sees only the last N rows. Default: all.", "Backtest", "N", ge=2, le=MAX_ROWS
    )
    season: RowCount | None = setting(
        None, "Seasonal period. Default: from the frequency.", "Backtest", "N"
    )
    seed: int = setting(
        0, "The seed from which the seed of each fit is derived.", "Backtest", "N", ge=0, lt=2**63
    )

    seeds: int = setting(
        1,
        "Run each random model with N seeds, and show the spread.",
        "Backtest",
        "N",
        ge=1,
        le=MAX_SEEDS,
    )

    metrics: Annotated[tuple[str, ...], BeforeValidator(split_names)] | None = setting(
        None,
        "The metrics to compute and show: mae,rmse. Default: all.",
        "Board",
        "LIST",
        repeats=True,
    )
    rank_by: Annotated[str, BeforeValidator(lower_name)] | None = setting(
        None, "The metric that orders the board. Default: the task's score.", "Board", "METRIC"
    )
    baseline: Annotated[str, StringConstraints(strip_whitespace=True)] | None = setting(
        None,
        "The model to compare with. Default: the task's baseline.",
        "Board",
        "MODEL",
    )
    strategy: Literal["long_flat", "long_short"] = setting(
        "long_flat",
        "On a predicted fall, long_flat holds cash and long_short sells short.",
        "Board",
        "RULE",
    )
    cost_bps: float = setting(
        5.0, "Cost of buying or selling, in basis points.", "Board", "BPS", ge=0, le=10_000
    )
    risk_free: Annotated[str, BeforeValidator(_risk_free)] | None = setting(
        None, "What cash earns: 4% a year, or a dataset of rates. Default: 0.", "Board", "RATE"
    )

    jobs: int | None = setting(
        None,
        "Worker processes, one thread each. Default: all cores.",
        "Work",
        "N",
        ge=1,
        le=MAX_JOBS,
    )
    scheduler: Annotated[Any, BeforeValidator(_scheduler)] = setting(
        None, "Run the blocks on the Dask scheduler at this address.", "Work", "ADDRESS"
    )
    device: str = setting(
        "cpu",
        "Where nets run: cpu, cuda, cuda:N, mps, or auto for a GPU if there is one.",
        "Work",
        "NAME",
        pattern=r"^(cpu|auto|mps|cuda(:\d+)?)$",
    )
    timeout: float = setting(
        1800.0, "The time limit of one fit with its forecasts.", "Work", "SECONDS", gt=0
    )

    fingerprint: str | None = setting(
        None, "The hash of the data that the study was run on.", "Study", "HASH"
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.origins and self.test_start:
            raise ValueError("Give --origins or --test-start, not both")
        return self


def make_settings(*layers: Mapping[str, Any]) -> Settings:
    """Settings from layers of values, later ones overriding. `None` stands for not given."""
    values: dict[str, Any] = {}
    for layer in layers:
        for name in layer:
            if name not in Settings.model_fields:
                hint = suggestion(name.replace("-", "_"), Settings.model_fields)
                raise InputError(f"There is no setting called {name!r}.{hint}")
        given = {name: value for name, value in layer.items() if value is not None}
        if given.keys() & {"origins", "test_start"}:  # two ways to say one thing
            values = {n: v for n, v in values.items() if n not in ("origins", "test_start")}
        if any(
            values.get(name) != given[name] for name in given.keys() & DataSettings.model_fields
        ):
            values.pop("fingerprint", None)  # other data was asked for
        if str(given.get("task", "")).lower() not in ("", values.get("task", DEFAULT_TASK)):
            values.pop("rank_by", None)  # a saved study holds the score of its own task
        values |= given
    try:
        return Settings(**values)
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ")
        if not first["loc"]:
            raise InputError(f"{reason}.") from None
        name = str(first["loc"][0])
        raise InputError(
            f"--{name.replace('_', '-')} {reprlib.repr(values[name])} is not valid: "
            f"{reason[0].lower()}{reason[1:]}."
        ) from None
