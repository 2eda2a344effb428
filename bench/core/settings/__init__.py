"""The one definition of a run's settings, shared by the CLI, study files and `bench.run`."""

import os
import reprlib
from collections.abc import Mapping
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, ValidationError, model_validator

from bench.core.errors import InputError, suggestion
from bench.core.settings.data import DataSettings
from bench.core.settings.fields import MAX_ROWS, Moment, Name, RowCount, is_rate, setting

DEFAULT_TASK = "value"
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


def _names(value: Any) -> Any:
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else value
    return text.lower().replace(",", " ").split() if isinstance(text, str) else value


_models, _backtest = partial(setting, "Models"), partial(setting, "Backtest")
_board, _work = partial(setting, "Board"), partial(setting, "Work")
TwoOrMoreRows = Annotated[int, Field(ge=2, le=MAX_ROWS)]


class Settings(DataSettings):
    """Everything that a study file can hold."""

    models: tuple[str, ...] = _models(
        "LIST", "all, or names and calls: 'drift, arima(order=(5,1,0))'.", ("all",)
    )
    plugins: tuple[Path, ...] = _models("FILE", "A plugin in a .py file. Repeat for several.", ())

    task: Name = _backtest("NAME", "What to forecast, such as value or direction.", DEFAULT_TASK)
    horizon: Annotated[int, Field(ge=1, le=10_000)] = _backtest("H", "Forecast steps 1 to H.", 1)
    origins: RowCount | None = _backtest(
        "N", "Test the last N origins. Default: the last fifth, at most 1,000."
    )
    test_start: Moment | None = _backtest(
        "DATE", "Test every origin whose first target is on or after DATE."
    )
    min_history: TwoOrMoreRows | None = _backtest(
        "N", "The rows that a series needs to join a panel. Default: 250, or fewer for short data."
    )
    step: RowCount = _backtest("N", "The number of rows between origins.", 1)
    refit: Annotated[int | Literal["never"], BeforeValidator(_refit)] | None = _backtest(
        "N", "Fit from scratch every N origins, or never. Default: yearly."
    )
    update: RowCount | None = _backtest(
        "N", "Between fits, re-estimate from the last parameters every N origins."
    )
    window: TwoOrMoreRows | None = _backtest("N", "A fit sees only the last N rows. Default: all.")
    season: RowCount | None = _backtest("N", "The seasonal period. Default: from the frequency.")
    seed: Annotated[int, Field(ge=0, lt=2**63)] = _backtest("N", "The run's random seed.", 0)
    seeds: Annotated[int, Field(ge=1, le=1_000)] = _backtest(
        "N", "Run each random model with N seeds, and show the spread.", 1
    )

    metrics: Annotated[tuple[str, ...], BeforeValidator(_names)] | None = _board(
        "LIST", "The metrics to compute and show, such as mae,mase. Default: the task's."
    )
    rank_by: Name | None = _board("METRIC", "What orders the board. Default: the task's score.")
    baseline: Annotated[str, StringConstraints(strip_whitespace=True)] | None = _board(
        "MODEL", "The model to compare with. Default: the task's baseline."
    )
    strategy: Literal["long_flat", "long_short"] = _board(
        "RULE", "On a predicted fall, long_flat holds cash and long_short sells short.", "long_flat"
    )
    cost_bps: Annotated[float, Field(ge=0, le=10_000)] = _board(
        "BPS", "The cost of buying or selling, in basis points.", 5.0
    )
    risk_free: Annotated[str, BeforeValidator(_risk_free)] | None = _board(
        "RATE", "What cash earns: 4% a year, or a dataset of rates. Default: 0."
    )

    jobs: Annotated[int, Field(ge=1, le=1_024)] | None = _work(
        "N", "The number of worker processes, each with one thread. Default: all cores."
    )
    scheduler: Annotated[Any, BeforeValidator(_scheduler)] = _work(
        "ADDRESS", "Run the blocks on the Dask scheduler at this address."
    )
    device: Annotated[str, Field(pattern=r"^(cpu|auto|mps|cuda(:\d+)?)$")] = _work(
        "NAME", "Where nets run: cpu, cuda, cuda:N, mps, or auto for a GPU if there is one.", "cpu"
    )
    timeout: Annotated[float, Field(gt=0)] = _work("SECONDS", "The time limit of a block.", 1800.0)

    fingerprint: str | None = setting("Study", "HASH", "The hash of the study's data.")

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
