"""The settings that choose, read and shape the data."""

import os
import re
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from bench.core.contract import Kind
from bench.core.settings.fields import Moment, lower_name, setting

_PERIODS = {
    "D": "D|1D|DAY|DAILY",
    "W-SUN": "W|1W|WEEK|WEEKLY",
    "M": "M|ME|1M|MONTH|MONTHLY",
    "Q": "Q|QE|QUARTER|QUARTERLY",
    "Y": "Y|YE|A|YEAR|YEARLY|ANNUAL",
}
_COVARIATE_OPTION = re.compile(
    r"\s+(?=(?:lag|column|name|unit|decimal|sheet|encoding"
    r"|date[-_]format|(?:date|series)[-_]column)=)"
)


def _period(value: Any) -> str:
    text = str(value).strip().upper()
    if re.fullmatch("W-(MON|TUE|WED|THU|FRI|SAT|SUN)", text):
        return text
    for period, spellings in _PERIODS.items():
        if re.fullmatch(spellings, text):
            return period
    raise ValueError("give day, week, month, quarter, year, or a week's last day as in W-FRI")


def _text(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if not isinstance(value, str | int):
        raise ValueError("give a name or a path, after saving a table to a file")
    return str(value).strip()


def _texts(value: Any) -> Any:
    return [_text(item) for item in (value if isinstance(value, list | tuple) else [value])]


def split_covariate(text: str) -> tuple[str, list[str]]:
    """`GDP.csv lag=4m` as its dataset and its options."""
    dataset, *options = _COVARIATE_OPTION.split(text)
    return dataset, options


Texts = Annotated[tuple[str, ...], BeforeValidator(_texts)]
Aggregate = Literal["last", "mean", "sum"]


class DataSettings(BaseModel):
    """What every command that loads a dataset takes."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    dataset: str | None = setting(
        None, "A name, a file, a folder or source:SYMBOL.", "Data", "NAME"
    )
    target: str | None = setting(
        None, "The column to forecast. Default: adjusted close, else close.", "Data", "COLUMN"
    )
    kind: Kind | None = setting(
        None, "price, level or stationary. Default: from the data.", "Data", "KIND"
    )
    start: Moment | None = setting(None, "Leave out earlier rows.", "Data", "DATE")
    end: Moment | None = setting(None, "Leave out later rows.", "Data", "DATE")
    series: Texts = setting(
        (), "Keep only these series or groups: AAPL,MSFT.", "Data", "LIST", repeats=True
    )
    groups: Annotated[str, BeforeValidator(_text)] | None = setting(
        None, "A table of each series' group, such as its sector.", "Data", "FILE"
    )
    covariates: Texts = setting(
        (),
        "Join a dataset as it was known on each date: vix, 'fred:GDP lag=4m', or calendar.",
        "Data",
        "NAME",
        repeats=True,
    )
    known: Texts = setting(
        (), "The columns that are known in advance.", "Data", "LIST", repeats=True
    )
    resample: Annotated[str, BeforeValidator(_period)] | None = setting(
        None,
        "One row per day, week, month, quarter or year; W-MON ends weeks on Monday.",
        "Data",
        "PERIOD",
    )
    aggregate: Annotated[Aggregate, BeforeValidator(lower_name)] | None = setting(
        None,
        "Whether a row is its period's last value, mean or sum. Default with --resample: last.",
        "Data",
        "HOW",
    )
    exchange: str | None = setting(
        None,
        "The exchange on which all the series trade, such as XLON. Default: the source's.",
        "Data",
        "CODE",
    )
    date_column: str | None = setting(None, "The column of dates.", "Data", "COLUMN")
    series_column: str | None = setting(
        None,
        "The column of series names; headers if each column is a series; none for one series.",
        "Data",
        "COLUMN",
    )
    date_format: str | None = setting(
        None, "How the file writes dates, such as %d/%m/%Y.", "Data", "FORMAT"
    )
    decimal: Literal[".", ","] | None = setting(None, "The file's decimal mark.", "Data", "MARK")
    sheet: Annotated[str, BeforeValidator(_text)] | None = setting(
        None, "The sheet of a workbook to read.", "Data", "NAME"
    )
    encoding: str | None = setting(
        None, "The text encoding of the file, such as gbk or shift_jis.", "Data", "NAME"
    )

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.start and self.end and self.start.date() > self.end.date():
            raise ValueError("--start is after --end")
        return self
