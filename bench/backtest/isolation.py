"""Keeps a worker's global state from carrying over from one block to the next."""

import io
import logging
import os
import random
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager, redirect_stderr, redirect_stdout

import numpy as np


def seed_libraries(seed: int) -> None:
    """Seeds the global generators, for models that draw from them."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


def torch_is_unseeded(seed: int) -> bool:
    """True if torch was first imported after the seeding, and nobody has seeded it since."""
    torch = sys.modules.get("torch")
    return torch is not None and torch.initial_seed() != seed


@contextmanager
def isolated(seed: int) -> Iterator[None]:
    """Seeds, and afterwards undoes the settings that models commonly change."""
    with chdir(os.curdir), warnings.catch_warnings(), np.errstate(), ExitStack() as undo:
        undo.callback(_reset_torch, _torch_settings())
        seed_libraries(seed)
        yield


@contextmanager
def silenced() -> Iterator[None]:
    """For a model in the user's own process: one thread and no chatter, as in a worker."""
    from threadpoolctl import threadpool_limits

    with ExitStack() as stack:
        stack.callback(logging.disable, logging.root.manager.disable)
        logging.disable()
        for manager in (
            warnings.catch_warnings(action="ignore"),
            redirect_stdout(io.StringIO()),
            redirect_stderr(io.StringIO()),
            threadpool_limits(1),
        ):
            stack.enter_context(manager)
        yield


def _torch_settings() -> tuple[object, bool, int] | None:
    if not (torch := sys.modules.get("torch")):
        return None
    return (torch.get_default_dtype(), torch.is_grad_enabled(), torch.get_num_threads())


def _reset_torch(settings: tuple[object, bool, int] | None) -> None:
    if torch := sys.modules.get("torch"):
        dtype, grad_enabled, threads = settings or (torch.float32, True, 1)
        torch.set_default_dtype(dtype)
        torch.set_grad_enabled(grad_enabled)
        torch.set_num_threads(threads)
