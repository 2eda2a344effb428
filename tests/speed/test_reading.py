"""Reading and checking a large panel, beside a bare `pandas.read_csv`. No time is asserted."""

import gzip
import subprocess
import sys

import pandas as pd
import pytest

import bench

ROWS = 856_362
READERS = {"pandas": pd.read_csv, "bench": bench.inspect}
# In a process of its own, as a peak cannot be reset. Linux counts in KiB.
PEAK = """
import re, sys, pandas, bench
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
bench.inspect(pandas.DataFrame({"ds": ["2020-01-02"], "y": [1.0]}))
before = peak()
(bench.inspect if sys.argv[1] == "bench" else pandas.read_csv)(sys.argv[2])
print((peak() - before) // 1024)
"""


@pytest.fixture(scope="module")
def panels(real_data, tmp_path_factory):
    """Each file with its rows. The largest holds every series under ten names."""
    packed = real_data / "market/panel_wiki_2010_2016.csv.gz"
    folder = tmp_path_factory.mktemp("panels")
    plain, tenfold = folder / "plain.csv", folder / "tenfold.csv"
    plain.write_bytes(gzip.decompress(packed.read_bytes()))
    header, *lines = plain.read_bytes().splitlines(keepends=True)
    with tenfold.open("wb") as file:
        file.write(header)
        for copy in range(10):
            file.writelines(b"%d%s" % (copy, line) for line in lines)
    yield {"gzip": (packed, ROWS), "plain": (plain, ROWS), "tenfold": (tenfold, 10 * ROWS)}
    plain.unlink()
    tenfold.unlink()


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("form", ["gzip", "plain", "tenfold"])
def test_reading_a_panel(benchmark, capsys, panels, form, reader):
    file, rows = panels[form]
    benchmark.group = f"reading, {form}"
    read = benchmark.pedantic(READERS[reader], (file,), rounds=2 if form == "tenfold" else 5)
    assert (len(read) if reader == "pandas" else read.series["rows"].sum()) == rows
    if sys.platform == "linux":
        peak = int(subprocess.check_output([sys.executable, "-c", PEAK, reader, file]))
        benchmark.extra_info["peak_mib"] = peak
        with capsys.disabled():
            print(f"\n{benchmark.name}: {peak:,} MiB at the peak, over that of the imports")
