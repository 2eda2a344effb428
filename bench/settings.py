"""The one definition of a run's settings, shared by the CLI, study files and `bench.run`."""

import reprlib
from collections.abc import Mapping
from datetime import date, datetime, time
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from bench.contract import Kind
from bench.errors import InputError, suggestion

MAX_HORIZON = 10_000
MAX_JOBS = 1_024
_MAX_ROWS = 10**9


def _moment(value: Any) -> Any:
    """Only ISO dates: 01/02/2018 has two meanings, and a bare number none that is safe."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value.strip())
        except ValueError:
            value = None
    if not isinstance(value, date):
        raise ValueError("write it as YYYY-MM-DD, with a time after it if you need one")
    if not 1700 <= value.year <= 2200:
        raise ValueError("the year must be from 1700 to 2200")
    if isinstance(value, datetime):
        return value.replace(tzinfo=None)
    return datetime.combine(value, time())


def _names(value: Any) -> Any:
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else value
    return text.lower().replace(",", " ").split() if isinstance(text, str) else value


def _name(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _refit(value: Any) -> Any:
    if value != "never" and not (str(value).isdecimal() and 0 < int(value) <= _MAX_ROWS):
        raise ValueError("give a number of origins, or 'never'")
    return value


Moment = Annotated[datetime, BeforeValidator(_moment)]
RowCount = Annotated[int, Field(ge=1, le=_MAX_ROWS)]


def _setting(default: Any, description: str, section: str, metavar: str, **limits: Any) -> Any:
    extra: dict[str, Any] = {"section": section, "metavar": metavar}
    return Field(default, description=description, json_schema_extra=extra, **limits)


class Settings(BaseModel):
    """Everything that a study file can hold."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    models: tuple[str, ...] = _setting(
        ("all",), "all, or names and calls: 'drift, arima(order=(5,1,0))'.", "Models", "LIST"
    )
    plugins: tuple[Path, ...] = _setting(
        (), "A loose plugin file; repeat for several.", "Models", "FILE"
    )

    dataset: str | None = _setting(None, "A name, a CSV file or source:SYMBOL.", "Data", "NAME")
    target: str | None = _setting(
        None, "The column to forecast. Default: adjusted close, else close.", "Data", "COLUMN"
    )
    kind: Kind | None = _setting(
        None, "price, level or stationary. Default: from the data.", "Data", "KIND"
    )
    start: Moment | None = _setting(None, "Leave out earlier rows.", "Data", "DATE")
    end: Moment | None = _setting(None, "Leave out later rows.", "Data", "DATE")
    date_column: str | None = _setting(None, "The column of dates.", "Data", "COLUMN")
    series_column: str | None = _setting(None, "The column of series names.", "Data", "COLUMN")
    date_format: str | None = _setting(
        None, "How the file writes dates, such as %d/%m/%Y.", "Data", "FORMAT"
    )
    decimal: Literal[".", ","] | None = _setting(None, "The file's decimal mark.", "Data", "MARK")

    horizon: int = _setting(1, "Forecast steps 1 to H.", "Backtest", "H", ge=1, le=MAX_HORIZON)
    origins: RowCount | None = _setting(
        None, "Test the last N origins. Default: the last fifth, at most 1,000.", "Backtest", "N"
    )
    test_start: Moment | None = _setting(
        None, "Test every origin whose first target is on or after DATE.", "Backtest", "DATE"
    )
    step: RowCount = _setting(1, "Rows between origins.", "Backtest", "N")
    refit: Annotated[int | Literal["never"], BeforeValidator(_refit)] | None = _setting(
        None, "Fit from scratch every N origins, or never. Default: yearly.", "Backtest", "N"
    )
    window: int | None = _setting(
        None, "A fit sees only the last N rows. Default: all.", "Backtest", "N", ge=2, le=_MAX_ROWS
    )
    season: RowCount | None = _setting(
        None, "Seasonal period. Default: from the frequency.", "Backtest", "N"
    )
    seed: int = _setting(
        0, "The seed that every block's derives from.", "Backtest", "N", ge=0, lt=2**63
    )

    metrics: Annotated[tuple[str, ...], BeforeValidator(_names)] | None = _setting(
        None, "The metrics to compute and show: mae,rmse. Default: all.", "Board", "LIST"
    )
    rank_by: Annotated[str, BeforeValidator(_name)] = _setting(
        "rel_rmse", "The metric that orders the board.", "Board", "METRIC"
    )

    jobs: int | None = _setting(
        None,
        "Worker processes, one thread each. Default: all cores.",
        "Work",
        "N",
        ge=1,
        le=MAX_JOBS,
    )
    timeout: float = _setting(1800.0, "Time limit of one block.", "Work", "SECONDS", gt=0)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.origins and self.test_start:
            raise ValueError("Give --origins or --test-start, not both")
        if self.start and self.end and self.start.date() > self.end.date():
            raise ValueError("--start is after --end")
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
