"""Where the cache is."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    chosen = os.environ.get("BENCH_CACHE_DIR")
    return Path(chosen).expanduser() if chosen else user_cache_path("bench")
