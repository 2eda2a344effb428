"""Downloads symbols one after another, and keeps those that succeed."""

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
    """Returns the downloads by symbol, and notes on the symbols that failed. Raises if all fail."""
    done: dict[str, Download] = {}
    refused: dict[str, bench.InputError] = {}
    for number, symbol in enumerate(symbols):
        if number:
            pause()
        try:
            done[symbol] = _with_one_retry(download, symbol) if done else download(symbol)
        except Unavailable:
            if not done:
                raise
            break
        except bench.InputError as error:
            refused[symbol] = error
    if not done:
        raise refused[symbols[0]]
    return done, _notes(service, symbols, len(done), list(refused))


def _with_one_retry(download: Callable[[str], Download], symbol: str) -> Download:
    try:
        return download(symbol)
    except Unavailable:
        sleep(RETRY_AFTER_S)
        return download(symbol)


def _notes(service: str, symbols: Sequence[str], done: int, refused: list[str]) -> list[str]:
    if done == len(symbols):
        return []
    sentences = [f"The download is incomplete: it has {done:,} of {len(symbols):,} symbols."]
    if refused:
        sentences.append(f"{service} gave no data for {', '.join(refused)}.")
    if unanswered := symbols[done + len(refused) :]:
        sentences.append(f"{service} stopped answering before {', '.join(unanswered)}.")
    sentences.append("Pass --refresh to download again, or ask for one symbol to see its error.")
    return [" ".join(sentences)]
