"""Whole processes, ours beside the library's own loop. Times are reported and never asserted."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import bench
from support import cli

PEERS = Path(__file__).with_name("peers.py")


def time_ours(benchmark, *options):
    arguments = ("run", "--dataset", "sp500", "--no-cache", "--out", "out", *options)
    assert benchmark.pedantic(cli, arguments, rounds=1).returncode == 0
    return bench.load("out"), benchmark.stats["mean"]


def tell(benchmark, capsys, **figures):
    benchmark.extra_info.update(figures)
    with capsys.disabled():
        print("\n", benchmark.name, ", ".join(f"{k} {v:.2f}" for k, v in figures.items()))


@pytest.mark.parametrize(
    ("job", "call", "horizon", "tolerance"),
    [
        ("arima", "arima", 1, 1e-6),
        ("sarima", "sarima(season=12)", 5, 1e-6),
        ("lstm", "lstm(patience=None)", 1, 0.03),  # other seeds, so other weights
    ],
    ids=["arima", "sarima", "lstm"],
)
def test_against_the_librarys_loop(benchmark, capsys, job, call, horizon, tolerance):
    run, ours = time_ours(benchmark, "--models", call, "--horizon", horizon)
    all_threads = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    started = time.perf_counter()
    command = [sys.executable, PEERS, job, "peer.npy"]
    subprocess.run(command, check=True, capture_output=True, env=all_threads)
    theirs = time.perf_counter() - started
    forecasts = run.forecasts.query("model == @call")["y_hat"]
    assert np.allclose(forecasts, np.load("peer.npy"), rtol=tolerance)
    tell(benchmark, capsys, ours_s=ours, peer_s=theirs, ratio=theirs / ours)


def test_main_job(benchmark, capsys):
    before = os.times()
    run, wall = time_ours(benchmark, "--models", "all")
    processor = sum(os.times()[2:4]) - sum(before[2:4])
    in_blocks = run.scores["seconds"].sum()
    tell(benchmark, capsys, wall_s=wall, busy_cores=processor / wall, in_blocks_s=in_blocks)
