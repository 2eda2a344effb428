"""The settings that choose, read and shape the data."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

from bench.contract import Kind
from bench.settings.fields import Moment, setting


class DataSettings(BaseModel):
    """What every command that loads a dataset takes."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    dataset: str | None = setting(None, "A name, a CSV file or source:SYMBOL.", "Data", "NAME")
    target: str | None = setting(
        None, "The column to forecast. Default: adjusted close, else close.", "Data", "COLUMN"
    )
    kind: Kind | None = setting(
        None, "price, level or stationary. Default: from the data.", "Data", "KIND"
    )
    start: Moment | None = setting(None, "Leave out earlier rows.", "Data", "DATE")
    end: Moment | None = setting(None, "Leave out later rows.", "Data", "DATE")
    date_column: str | None = setting(None, "The column of dates.", "Data", "COLUMN")
    series_column: str | None = setting(None, "The column of series names.", "Data", "COLUMN")
    date_format: str | None = setting(
        None, "How the file writes dates, such as %d/%m/%Y.", "Data", "FORMAT"
    )
    decimal: Literal[".", ","] | None = setting(None, "The file's decimal mark.", "Data", "MARK")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.start and self.end and self.start.date() > self.end.date():
            raise ValueError("--start is after --end")
        return self
