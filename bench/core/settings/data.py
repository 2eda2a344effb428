"""The settings that choose, read and shape the data."""

import os
import re
from functools import partial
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
        raise ValueError("give a name or a path; save a table to a file first")
    return str(value).strip()


def _texts(value: Any) -> Any:
    return [_text(item) for item in (value if isinstance(value, list | tuple) else [value])]


def split_covariate(text: str) -> tuple[str, list[str]]:
    """Splits a text such as `GDP.csv lag=4m` into its dataset and its options."""
    dataset, *options = _COVARIATE_OPTION.split(text)
    return dataset, options


_option = partial(setting, "Data")
_repeatable = partial(_option, default=())
Text = Annotated[str, BeforeValidator(_text)]
Texts = Annotated[tuple[str, ...], BeforeValidator(_texts)]
Aggregate = Literal["last", "mean", "sum"]


class DataSettings(BaseModel):
    """The settings of every command that loads a dataset."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    dataset: str | None = _option("NAME", "A dataset's name, a file, a folder or source:SYMBOL.")
    target: str | None = _option(
        "COLUMN", "The column to forecast. Default: adjusted close, else close."
    )
    kind: Kind | None = _option("KIND", "price, level or stationary. Default: from the data.")
    start: Moment | None = _option("DATE", "Leave out the rows before this date.")
    end: Moment | None = _option("DATE", "Leave out the rows after this date.")
    series: Texts = _repeatable("LIST", "Keep only these series or groups, such as AAPL,MSFT.")
    groups: Text | None = _option("FILE", "A table of each series' group, such as its sector.")
    covariates: Texts = _repeatable(
        "NAME", "Join a dataset as it was known on each date: vix, 'fred:GDP lag=4m', or calendar."
    )
    known: Texts = _repeatable("LIST", "The columns whose values are known in advance.")
    resample: Annotated[str, BeforeValidator(_period)] | None = _option(
        "PERIOD", "One row per day, week, month, quarter or year. W-MON ends weeks on Monday."
    )
    aggregate: Annotated[Aggregate, BeforeValidator(lower_name)] | None = _option(
        "HOW", "A row is its period's last value, mean or sum. Default with --resample: last."
    )
    exchange: str | None = _option(
        "CODE", "The exchange on which all the series trade, such as XLON. Default: the source's."
    )
    date_column: str | None = _option("COLUMN", "The column of dates.")
    series_column: str | None = _option(
        "COLUMN", "The column of series names; 'headers' if each column is a series; or 'none'."
    )
    date_format: str | None = _option("FORMAT", "How the file writes dates, such as %d/%m/%Y.")
    decimal: Literal[".", ","] | None = _option("MARK", "The file's decimal mark.")
    sheet: Text | None = _option("NAME", "The sheet of a workbook to read.")
    encoding: str | None = _option("NAME", "The file's text encoding, such as gbk or shift_jis.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.start and self.end and self.start.date() > self.end.date():
            raise ValueError("--start is after --end")
        return self
