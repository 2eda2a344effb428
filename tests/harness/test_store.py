"""The file that holds the cached blocks."""

import hashlib
import pickle
import sqlite3
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest

import bench
from bench.backtest.results import BlockResult
from bench.core.errors import CacheWarning
from bench.workers.cache.store import Store
from support import cli, prices, write

pytestmark = pytest.mark.filterwarnings("error::bench.core.errors.CacheWarning")


def blocks(numbers, origins=50):
    def block(number):
        values = np.random.default_rng(number).normal(size=(origins, 2, 12))
        forecast = bench.Forecast(point=values[..., 0], quantiles=values[..., 1:])
        return BlockResult(forecast, 0.5, chosen={"order": f"é\n{number}"}, columns_read=["vix"])

    return {str(number).encode(): block(number) for number in numbers}


def hits(wanted):
    """Which are found. Whatever is found must be exactly what was put."""
    found = Store().fetch(list(wanted))
    for ours, theirs in zip(wanted.values(), found, strict=True):
        if theirs:
            np.testing.assert_equal(theirs.outcome.parts(), ours.outcome.parts())
            assert (theirs.chosen, theirs.columns_read) == (ours.chosen, ours.columns_read)
    return [each is not None for each in found]


def execute(statement, *values):
    with closing(sqlite3.connect(Store().file)) as database, database:
        database.execute(statement, values)


@contextmanager
def full_disk(free_bytes):
    """No file can grow past this. Python ignores the signal, so a write fails as on a full disk."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (free_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(
    "damage",
    [
        "substr(content, 1, 900)",
        "NULL",
        "12",
        "(SELECT content FROM blocks WHERE key = CAST('0' AS BLOB))",
    ],
)
def test_when_an_entry_is_damaged_then_it_alone_misses_and_can_be_replaced(damage):
    three = blocks(range(3))
    Store().put(three)
    execute(f"UPDATE blocks SET content = {damage} WHERE key = ?", b"1")
    assert hits(three) == [True, False, True]
    Store().put(blocks([1]))
    assert all(hits(three))


def test_when_any_bytes_of_the_file_are_damaged_then_no_hit_is_wrong_and_it_heals():
    kept, store, generator = blocks(range(8), origins=3), Store(), np.random.default_rng(0)
    store.put(kept)
    sound = np.fromfile(store.file, np.uint8)
    for place in [*range(0, 120, 2), *range(3850, 4096, 5), *generator.integers(0, len(sound), 90)]:
        damaged = sound.copy()
        damaged[place : place + 2] ^= generator.integers(1, 256, dtype=np.uint8)
        damaged[: place if generator.random() < 0.1 else None].tofile(store.file)
        for _ in range(2):  # a run that finds the damage, and the next
            hits(kept)
            Store().put(kept)
        assert all(hits(kept)), place


def test_when_an_entry_was_written_by_the_first_release_then_it_is_a_miss():
    Store().put(blocks([0]))
    content = b'{"outcome": {"point": [1, 1]}, "seconds": 0.5, "inputs": {}}\n' + bytes(8)
    checksum = hashlib.sha256(b"0" + content).digest()
    execute("UPDATE blocks SET content = ?, checksum = ?", content, checksum)
    assert hits(blocks([0])) == [False]


def test_when_an_entry_is_a_pickle_then_it_is_not_loaded():
    class Touches:
        def __reduce__(self):
            return Path.touch, (Path("touched"),)

    Store().put(blocks([0]))
    execute("UPDATE blocks SET content = ?", pickle.dumps(Touches()))
    assert hits(blocks([0])) == [False]
    assert not Path("touched").exists()


def test_when_runs_share_a_new_cache_then_none_loses_a_block():
    def use(first):
        for number in range(first, first + 30):
            Store().put(blocks([number, 0]))
            assert hits(blocks([number])) == [True]

    with ThreadPoolExecutor() as threads:
        list(threads.map(use, [0, 20, 40, 60]))
    assert all(hits(blocks(range(90))))


def test_when_two_runs_do_the_same_work_at_once_then_they_agree_and_fill_the_cache():
    def backtest(_):
        return bench.run("drift", prices(), origins=60, refit=1, jobs=1)

    with ThreadPoolExecutor() as threads:
        one, other = threads.map(backtest, range(2))
    assert one.forecasts.equals(other.forecasts)
    assert Store().usage()[0] == 120


@pytest.mark.parametrize("free_bytes", [0, 100_000])
def test_when_the_disk_is_full_then_it_warns_once_and_earlier_blocks_are_still_used(free_bytes):
    store, earlier = Store(), blocks(range(3))
    store.put(earlier)
    with warnings.catch_warnings(record=True, action="always") as heard, full_disk(free_bytes):
        store.put(blocks(range(3, 40)))
        store.put(blocks(range(40, 80)))
        said = [str(each.message) for each in heard]
        assert all(hits(earlier))
    assert len(said) == 1
    assert "Free some space, or set BENCH_CACHE_DIR" in said[0]
    assert hits(blocks(range(5))) == [True] * 3 + [False] * 2


def test_when_no_temporary_file_can_be_written_then_the_run_says_so():
    with pytest.raises(bench.InputError, match="set TMPDIR"), full_disk(0):
        bench.run("naive", prices(), no_cache=True)


def test_when_the_cache_folder_cannot_be_made_then_the_run_goes_on(monkeypatch):
    monkeypatch.setenv("BENCH_CACHE_DIR", str(write("a_file", "")))
    with pytest.warns(CacheWarning, match="Cannot write the cache"):
        assert bench.run("naive", prices()).ok


def test_when_the_cache_is_at_its_limit_then_what_was_used_longest_ago_goes(monkeypatch):
    monkeypatch.setenv("BENCH_CACHE_MB", "1")
    store = Store()
    for number in range(30):  # of 0.1 MB each
        store.put(blocks([number], origins=520))
        store.fetch([b"0"])
        assert store.file.stat().st_size <= 1_000_000
    found = hits(blocks(range(30), origins=520))
    assert np.flatnonzero(found).tolist() == [0, *range(22, 30)]


def test_when_the_limit_is_no_number_then_it_is_refused(monkeypatch):
    monkeypatch.setenv("BENCH_CACHE_MB", "2GB")
    with pytest.raises(bench.InputError, match="BENCH_CACHE_MB must be a whole number"):
        Store()


def test_when_the_cache_is_cleared_then_its_blocks_go_and_other_files_stay():
    store = Store()
    store.put(blocks(range(3), origins=520))
    others = [write(store.file.parent / name, "x") for name in ("snapshots/a/b.parquet", "mine")]
    assert "3, in 0.3 of 2,000 MB" in cli("cache").stdout
    assert "0, in 0.0 of 2,000 MB" in cli("cache", "clear").stdout
    assert not store.file.exists()
    assert all(file.exists() for file in others)
