"""Keeps a process's global state from carrying over from one block to the next."""

import os
import random
import sys
import warnings
from collections.abc import Callable
from contextlib import chdir
from typing import TypeVar

import numpy as np

T = TypeVar("T")


def seed_libraries(seed: int) -> None:
    """Seeds the global generators, for models that draw from them."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


def run_isolated(function: Callable[[], T], seed: int) -> T:
    """Runs `function` with seeded generators, and then undoes what models commonly change."""
    loaded = sys.modules.get("torch")
    dtype, grad_enabled, threads = None, True, 1
    if loaded:
        dtype, grad_enabled = loaded.get_default_dtype(), loaded.is_grad_enabled()
        threads = loaded.get_num_threads()
    try:
        with chdir(os.curdir), warnings.catch_warnings(), np.errstate():
            seed_libraries(seed)
            result = function()
    finally:
        if torch := sys.modules.get("torch"):
            torch.set_default_dtype(dtype or torch.float32)
            torch.set_grad_enabled(grad_enabled)
            torch.set_num_threads(threads)
    if torch and not loaded and torch.initial_seed() != seed:
        # The model imported torch after the seeding, so a used worker would give other draws.
        return run_isolated(function, seed)
    return result
