"""The types of settings, and how a setting describes its option."""

import re
from datetime import date, datetime, time
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

MAX_ROWS = 10**9


def _moment(value: Any) -> Any:
    """Accepts only ISO dates, because 01/02/2018 and a bare number are both ambiguous."""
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


def is_rate(text: str) -> bool:
    """Whether the text is a number or a percentage, as opposed to a dataset's name."""
    return bool(re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d\d?)? ?%?", text.strip()))


def lower_name(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Moment = Annotated[datetime, BeforeValidator(_moment)]
Name = Annotated[str, BeforeValidator(lower_name)]
RowCount = Annotated[int, Field(ge=1, le=MAX_ROWS)]


def setting(section: str, metavar: str, description: str, default: Any = None) -> Any:
    """A field whose option is shown in `section` of the help, with `metavar` for its value."""
    layout: dict[str, Any] = {"section": section, "metavar": metavar}
    return Field(default, description=description, json_schema_extra=layout)
