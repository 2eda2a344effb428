"""Writes a folder completely or not at all, and replaces only a folder of the same kind."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from bench.core.errors import InputError
from bench.core.scratch import being_written, clear_abandoned, scratch_folder, set_aside


@dataclass(frozen=True)
class FolderKind:
    """`own_files` lists the files that bench wrote in a folder: none if it is of another kind."""

    noun: str
    own_files: Callable[[Path], Collection[str]]
    remedy: str = "Give --out a new folder."

    def stranger(self, folder: Path) -> str | None:
        """A file in the folder that bench did not write."""
        ours = self.own_files(folder)
        files = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
        names = (path.relative_to(folder).as_posix() for path in files)
        return next((name for name in names if name not in ours), None)

    def require_writable(self, folder: Path) -> None:
        """Call this before the work starts, so that no work is done that cannot be saved."""
        with reported(folder):
            target = _resolve_and_clear(folder)
            if obstacle := self._obstacle(target):
                raise InputError(f"{folder} {obstacle}. {self.remedy}")
            existing = next(path for path in target.parents if path.exists())
            with scratch_folder(existing):
                pass

    def write(self, folder: Path, fill: Callable[[Path, Path], object]) -> None:
        """`fill` gets an empty folder to write into, and the path that this will finally have."""
        with reported(folder):
            target = _resolve_and_clear(folder)
            target.parent.mkdir(parents=True, exist_ok=True)
            was_there = target.exists()
            with scratch_folder(target.parent) as scratch:
                new = scratch / target.name
                new.mkdir()
                fill(new, target)
                obstacle = self._obstacle(target)
                if target.exists() and not was_there:
                    obstacle = "was created by something else during the save"
                if obstacle:  # it appeared after the check, and the finished work must be kept
                    target = new_folder(target.parent, target.name)
                elif target.exists():
                    set_aside(target, scratch)
                new.rename(target)
        if obstacle:
            raise InputError(f"{folder} {obstacle}. The {self.noun} was saved in {target} instead.")

    def _obstacle(self, target: Path) -> str | None:
        if not target.exists():
            return None
        if not target.is_dir():
            return "is a file"
        if Path.cwd().is_relative_to(target):
            return "is the working directory, or contains it"
        stranger = self.stranger(target)
        return stranger and f"holds {stranger}, which is not part of a {self.noun}"


def _resolve_and_clear(folder: Path) -> Path:
    """The folder's full path, after clearing what killed saves left in it and beside it."""
    target = folder.expanduser().resolve()
    for place in (target.parent, target):
        clear_abandoned(place)
    return target


def new_folder(parent: Path, dataset: str) -> Path:
    """An unused path under `parent`, named after the time and the dataset."""
    name = f"{datetime.now():%Y%m%d-%H%M%S}-{slug(dataset, 'data')}"
    taken = being_written(parent)
    return parent / unused_name(name, lambda each: each in taken or (parent / each).exists())


def slug(text: str, otherwise: str) -> str:
    """A safe folder name from any text: it has no dot or slash, and is short in any encoding."""
    return re.sub(r"\W+", "-", text.lower()).strip("-_")[:50].strip("-_") or otherwise


def unused_name(name: str, is_taken: Callable[[str], bool]) -> str:
    names = (f"{name}-{number}" if number > 1 else name for number in count(1))
    return next(each for each in names if not is_taken(each))


def read_marker(file: Path, format_name: str) -> dict[str, Any]:
    """Reads the JSON file that identifies a folder. Empty if it is missing or of another format."""
    try:
        stored = json.loads(file.read_bytes())
        return stored if stored["format"] == format_name else {}
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def replace_text(file: Path, text: str) -> None:
    """Replaces a file atomically, so that a reader never sees half of it."""
    with reported(file), scratch_folder(file.parent) as scratch:
        new = scratch / file.name
        new.write_text(text, encoding="utf-8")
        new.replace(file)


@contextmanager
def kept_on_error(result: object) -> Iterator[None]:
    """If saving fails, attaches the finished work to the error, for a Python caller."""
    try:
        yield
    except Exception as error:
        vars(error)["result"] = result
        error.add_note("The finished work is this error's `result`. Save it elsewhere.")
        raise


@contextmanager
def reported(path: Path) -> Iterator[None]:
    """Turns a failure to write into an `InputError`."""
    try:
        yield
    except (OSError, RuntimeError) as error:  # RuntimeError: an unknown ~user, or a link loop
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot write {path}: {reason}.") from error
