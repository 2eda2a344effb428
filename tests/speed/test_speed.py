"""Whole processes, ours beside the library's own loop. Times are reported and never asserted.

    pytest tests/speed --benchmark-only [-k arima_update]

On the panel a peer does the 460 tickers that have every date, and is scaled up to all origins.
A slow peer does an evenly spaced sample of the origins, and its loop's time is scaled up.
BENCH_SPEED=full runs all the origins, and BENCH_SPEED=smoke only checks that everything runs.
"""

import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from loky import cpu_count

import bench
from support import BENCH

PEERS = Path(__file__).with_name("peers.py")
SIZE = os.environ.get("BENCH_SPEED", "sample")
IS_SMOKE = SIZE == "smoke"


@dataclass(frozen=True)
class Pair:
    call: str
    options: str
    peers: dict[str, int]  # each with the spacing of its sample
    target: float
    # Allowed between the two forecasts, as a root mean square, in shares of the peer's RMSE.
    # Not 0, as an optimiser stops a little elsewhere on prices that were rebased.
    gap: float = 0.005
    is_panel: bool = False


PAIRS = {
    # Warm re-estimation against cold fits, so close and not equal.
    "arima_update": Pair(
        "arima(order=(3,1,2))",
        "--update 1",
        {"statsforecast:arima": 8, "darts:arima": 50},
        target=20,
        gap=0.25,
    ),
    "sarima_12": Pair(
        "sarima(season=12)", "--horizon 5 --refit 250", {"statsforecast:sarima": 1}, target=3
    ),
    "auto_arima": Pair("auto_arima", "--refit 21", {"statsforecast:auto_arima": 1}, target=2),
    # The same net and steps, but other seeds.
    "lstm": Pair(
        "lstm(patience=None)", "--refit 63", {"neuralforecast:lstm": 1}, target=2.5, gap=0.5
    ),
    "panel_arima": Pair(
        "arima(order=(5,1,0))", "--refit never", {"statsforecast:ar5": 1}, target=3, is_panel=True
    ),
    "panel_ets": Pair(
        "auto_ets", "--refit never", {"statsforecast:auto_ets": 1}, target=3, is_panel=True
    ),
}


@dataclass(frozen=True)
class Timed:
    wall_s: float
    cpu_s: float
    printed: str


def timed(*command, one_thread=False):
    """One thread each is best for the statistical peers, whose matrices are tiny."""
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    environment |= {"OMP_NUM_THREADS": "1"} if one_thread else {}
    started, cpu_before = time.perf_counter(), sum(os.times()[2:4])
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return Timed(time.perf_counter() - started, sum(os.times()[2:4]) - cpu_before, done.stdout)


def ours(*options):
    return timed(*BENCH, "run", "--out", "out", *options)


def panel_file(real_data):
    whole = real_data / "market" / "panel_wiki_2010_2016.csv.gz"
    if not IS_SMOKE:
        return whole
    table = pd.read_csv(whole)
    table[table["Ticker"].isin(["AAPL", "IBM", "KO", "XOM"])].to_csv("panel.csv", index=False)
    return "panel.csv"


def root_mean_square(values):
    return float(np.sqrt(np.mean(values**2)))


@pytest.mark.parametrize("name", PAIRS)
def test_pair(benchmark, report, request, name):
    pair = PAIRS[name]
    data = panel_file(request.getfixturevalue("real_data")) if pair.is_panel else "sp500"
    origins = 24 if IS_SMOKE else 250 if pair.is_panel else 1000
    options = ["--models", pair.call, "--dataset", data, "--origins", origins, "--no-cache"]
    our = benchmark.pedantic(ours, [*options, *pair.options.split()], rounds=1)
    forecasts = bench.load("out").forecasts.query("model == @pair.call")
    gaps = []
    for job, spacing in pair.peers.items():
        every = {"full": 1, "sample": spacing, "smoke": min(spacing, 8)}
        arguments = job, data, origins, every[SIZE], "peer.parquet"
        their = timed(sys.executable, PEERS, *arguments, one_thread="lstm" not in job)
        given = pd.read_parquet("peer.parquet")
        keys = ["unique_id", "ds", "step"] if pair.is_panel else ["ds", "step"]
        both = given.merge(forecasts, on=keys, suffixes=("_peer", ""))
        assert len(both) == len(given)
        error, peer_error = (
            (both[c] - both["y"]) / both["y_cutoff"] for c in ("y_hat", "y_hat_peer")
        )
        gaps.append(root_mean_square(error - peer_error) / root_mean_square(peer_error))
        loop_s = float(re.search(r"loop seconds (\S+)", their.printed)[1])
        share = len(given) / len(forecasts)
        peer_s = their.wall_s + loop_s * (1 / share - 1)
        sampled = f"made {share:.0%} of the forecasts in {their.wall_s:.0f} s, loop scaled"
        report(
            work=name,
            against=job.partition(":")[0],
            ours_s=our.wall_s,
            ours_cpu_s=our.cpu_s,
            other_s=peer_s,
            ratio=peer_s / our.wall_s,
            target=pair.target,
            note=f"{sampled if share < 1 else 'run in full'}; "
            f"{their.cpu_s:.0f} CPU s; forecasts {gaps[-1]:.1e} of its RMSE apart; "
            f"our RMSE {root_mean_square(error) / root_mean_square(peer_error):.4f} of its",
        )
    assert max(gaps) < pair.gap


def test_main_job(benchmark, report):
    """With an empty cache, so that one first run serves both comparisons."""
    models = "drift, arima" if IS_SMOKE else "all"
    options = ("--models", models, "--dataset", "sp500")
    first = benchmark.pedantic(ours, options, rounds=1)
    run = bench.load("out")
    again = ours(*options)
    in_blocks_s = run.scores["seconds"].sum() / cpu_count()
    for work, against, our, other_s, target, note in (
        ("main_job_repeated", "its first run", again, first.wall_s, 20, ""),
        ("main_job", "model code", first, in_blocks_s, 1 / 1.15, "time in blocks over the cores"),
    ):
        times = {"ours_s": our.wall_s, "ours_cpu_s": our.cpu_s, "other_s": other_s}
        ratio = other_s / our.wall_s
        report(work=work, against=against, **times, ratio=ratio, target=target, note=note)
    assert bench.load("out").forecasts.equals(run.forecasts)
