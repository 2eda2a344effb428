"""The source is laid out as docs/architecture.md says."""

import re
import tomllib
from collections import Counter

from support import ROOT

BENCH = ROOT / "bench"
SOURCES = {path: path.read_text("utf-8") for path in BENCH.rglob("*.py")}
ARCHITECTURE = (ROOT / "docs/architecture.md").read_text("utf-8")


def test_the_table_lists_the_folders_in_the_order_of_the_layers():
    table = ARCHITECTURE.partition("## From")[0]
    listed = re.findall(r"^\| `(\w+)(?:/|\.py)` \|", table, re.MULTILINE)
    present = {path.relative_to(BENCH).parts[0].removesuffix(".py") for path in SOURCES}
    assert set(listed) == present - {"__init__", "__main__"}
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
    assert [each["layers"] for each in contracts["contracts"] if "layers" in each] == [listed]


def test_every_file_that_the_page_names_exists():
    named = re.findall(r"`(\w+/[\w/]+\.py)`", ARCHITECTURE)
    assert len(named) > 15
    assert [name for name in named if not (BENCH / name).exists()] == []


def test_only_the_reader_of_old_runs_names_a_loss_or_a_baseline():
    words = re.compile(r"rel_rmse|squared.error|naive|historical_mean|brier", re.IGNORECASE)
    assert [path.name for path, text in SOURCES.items() if words.search(text)] == ["upgrade.py"]


def test_no_two_files_or_classes_share_a_name():
    names = [path.name for path in SOURCES if path.name != "__init__.py"]
    names += re.findall(r"^class (\w+)", "\n".join(SOURCES.values()), re.MULTILINE)
    assert [name for name, count in Counter(names).items() if count > 1] == []
