from pathlib import Path

import pandas as pd
import pytest

import bench
from support import ROOT, by_model, cli


def test_the_main_job():
    done = cli("run", "--models", "all", "--dataset", "sp500")
    assert done.returncode == 0, done.stdout
    (folder,) = Path("results/runs").iterdir()
    assert [path.name for path in Path().iterdir()] == ["results"]
    scores = by_model(bench.load(folder))

    assert len(scores) == 37
    assert set(scores["status"]) == {"ok"}
    assert set(scores["fits"]) == {4}
    assert len(done.stderr.splitlines()) == 2 + len(scores)  # progress, and no library's noise
    assert max(map(len, done.stdout.splitlines())) <= 100

    error = scores["rel_rmse"]
    for net in ("lstm", "rnn", "tcn", "cnn"):
        assert error[net] == pytest.approx(1, rel=0.03)
        assert error[net] != 1
    for base in ("arima", "sarima"):
        assert error[f"{base}_lstm"] == pytest.approx(error[base], rel=0.03)
        assert error[f"{base}_lstm"] != error[base]

    # Optimisers take other paths on other processors, so the published board holds only closely.
    published = pd.read_csv(ROOT / "results" / "sp500" / "scores.csv", index_col="model")
    assert error.to_dict() == pytest.approx(published["rel_rmse"].to_dict(), rel=0.02, nan_ok=True)
