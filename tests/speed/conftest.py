import pandas as pd
import pytest

_ROWS = pytest.StashKey[list]()


@pytest.fixture
def report(request, benchmark):
    """Adds a row to the table at the end, and to --benchmark-json."""

    def add(**row):
        request.config.stash.setdefault(_ROWS, []).append(row)
        benchmark.extra_info.setdefault("rows", []).append(row)

    return add


def pytest_terminal_summary(terminalreporter, config):
    if rows := config.stash.get(_ROWS, []):
        terminalreporter.section("ratios: the other's wall time over ours")
        terminalreporter.line(pd.DataFrame(rows).to_string(index=False, float_format="%.2f"))
