import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# As in a worker, so that models run here give what they give there.
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BENCH_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("BENCH_TEST_DATA")
    if not folder:
        pytest.skip("BENCH_TEST_DATA does not name a folder of vendor data")
    return Path(folder)


@pytest.fixture
def blank_figures(monkeypatch):
    """Empty files in place of figures, whose drawing takes most of the time of saving a run."""

    def touch(chart, file):
        file.parent.mkdir(exist_ok=True)
        file.touch()

    monkeypatch.setattr("bench.reports.charts.save_chart", touch)
