"""Downloads symbols one after another, and keeps what came."""

from collections.abc import Callable, Sequence
from time import sleep
from typing import TypeVar

import bench

PAUSE_S = 0.5  # between two downloads
RETRY_AFTER_S = 60.0

Download = TypeVar("Download")


class Unavailable(bench.InputError):
    """The service cannot be reached or is limiting requests, so other symbols would fail too."""


def pause() -> None:
    sleep(PAUSE_S)


def download_each(
    service: str, symbols: Sequence[str], download: Callable[[str], Download]
) -> tuple[dict[str, Download], list[str]]:
    """What came, by symbol, and the notes that name the rest. Raises if nothing came."""
    came: dict[str, Download] = {}
    refused: dict[str, bench.InputError] = {}
    for number, symbol in enumerate(symbols):
        if number:
            pause()
        try:
            came[symbol] = _with_one_retry(download, symbol) if came else download(symbol)
        except Unavailable:
            if not came:
                raise
            break
        except bench.InputError as error:
            refused[symbol] = error
    if not came:
        raise refused[symbols[0]]
    return came, _notes(service, symbols, len(came), list(refused))


def _with_one_retry(download: Callable[[str], Download], symbol: str) -> Download:
    try:
        return download(symbol)
    except Unavailable:
        sleep(RETRY_AFTER_S)
        return download(symbol)


def _notes(service: str, symbols: Sequence[str], came: int, refused: list[str]) -> list[str]:
    if came == len(symbols):
        return []
    sentences = [f"The download is incomplete: it has {came:,} of {len(symbols):,} symbols."]
    if refused:
        sentences.append(f"{service} gave no data for {', '.join(refused)}.")
    if unanswered := symbols[came + len(refused) :]:
        sentences.append(f"{service} stopped answering before {', '.join(unanswered)}.")
    sentences.append("Pass --refresh to download again, or ask for one symbol to see its error.")
    return [" ".join(sentences)]
