"""Maps Yahoo's metadata for a symbol to the name of its calendar in exchange_calendars."""

from collections.abc import Mapping
from typing import Any

_BY_TYPE = {"CRYPTOCURRENCY": "24/7", "CURRENCY": "24/5", "FUTURE": "CMES"}
_BY_CITY = """
    New_York:XNYS Chicago:XNYS Toronto:XTSE Mexico_City:XMEX Sao_Paulo:BVMF Santiago:XSGO
    Buenos_Aires:XBUE London:XLON Dublin:XDUB Paris:XPAR Amsterdam:XAMS Brussels:XBRU Lisbon:XLIS
    Berlin:XETR Zurich:XSWX Vienna:XWBO Rome:XMIL Madrid:XMAD Stockholm:XSTO Oslo:XOSL
    Copenhagen:XCSE Helsinki:XHEL Warsaw:XWAR Prague:XPRA Budapest:XBUD Athens:ASEX Istanbul:XIST
    Moscow:XMOS Jerusalem:XTAE Riyadh:XSAU Johannesburg:XJSE Kolkata:XBOM Bangkok:XBKK
    Jakarta:XIDX Kuala_Lumpur:XKLS Singapore:XSES Hong_Kong:XHKG Shanghai:XSHG Taipei:XTAI
    Seoul:XKRX Tokyo:XTKS Sydney:XASX Auckland:XNZE
"""


def exchange_of(about: Mapping[str, Any]) -> str | None:
    """Uses the time zone, as the exchanges of one city have the same trading days."""
    city = str(about.get("exchangeTimezoneName")).rpartition("/")[2]
    by_city = dict(pair.split(":") for pair in _BY_CITY.split())
    return _BY_TYPE.get(about.get("instrumentType", "")) or by_city.get(city)
