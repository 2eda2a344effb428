"""Formats counts, lists and untrusted text for use in a sentence."""

from collections.abc import Sequence


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], most: int = 5) -> str:
    """`a, b and c`, or the first few and how many more there are."""
    shown = list(names) if len(names) <= most else [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def printable(text: str) -> str:
    """Replaces control characters, with which a name could garble a terminal or break a table."""
    return "".join(char if char.isprintable() else " " for char in text)
