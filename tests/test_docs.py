"""The docs' examples run, and what they name exists."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import bench
from bench.core.settings import Settings
from support import ROOT, cli, ohlcv, prices, registry, walk, write

MANUAL = sorted(ROOT.glob("docs/**/*.md"))
WITH_EXAMPLES = [ROOT / "README.md", *MANUAL]
PAGES = [*sorted(ROOT.glob("*.md")), *MANUAL, *sorted(ROOT.glob("results/**/*.md"))]
# What a page's first example in a language is saved as, for its commands to use.
SAVED = {
    "plugins.md": ("python", "momentum.py"),
    "runs.md": ("toml", "study.toml"),
    "tasks.md": ("python", "absolute.py"),
}


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", text_of(page), re.DOTALL)


def commands(page):
    """Replications take minutes and have tests of their own, as a cluster has."""
    lines = "".join(examples(page, "sh")).replace("\\\n", " ").splitlines()
    return [
        shlex.split(line, comments=True)[1:]
        for line in lines
        if line.startswith("bench ") and not re.search("replicate|--scheduler", line)
    ]


def programs(page):
    return [
        code for code in examples(page, "python") if re.search(r"^\S.*bench\.\w+\(", code, re.M)
    ]


def offline_and_quick(command):
    """A live source becomes a file, and a run of nets is only planned."""
    words = ["my_prices.csv" if re.match("yahoo:|fred:", word) else word for word in command]
    is_slow = words[0] == "run" and re.search(r"\b(all|cnn|lstm)\b", " ".join(words))
    return [word for word in words if word != "--refresh"] + ["--dry-run"] * bool(is_slow)


def write_the_readers_files():
    stocks = {
        name: prices(700, seed, **ohlcv(walk(700, seed))).assign(ticker=name)
        for seed, name in enumerate(["TSLA", "AAPL"])
    }
    for name, frame in stocks.items():
        write(f"stocks/{name}.csv", frame.drop(columns="ticker").to_csv(index=False))
    for name in ("prices.csv", "my_prices.csv"):
        stocks["TSLA"].to_csv(name, index=False)
    write("sectors.csv", "symbol,sector\nTSLA,Cars\nAAPL,Computers\n")


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [*filter(commands, WITH_EXAMPLES)], ids=name_of)
def test_a_pages_commands_run(page):
    write_the_readers_files()
    if saved := SAVED.get(page.name):
        write(saved[1], examples(page, saved[0])[0])
    for command in commands(page):
        done = cli(*offline_and_quick(command))
        assert done.returncode == 0, (command, done.stdout, done.stderr)


@pytest.mark.parametrize("page", [*filter(programs, WITH_EXAMPLES)], ids=name_of)
def test_a_pages_programs_run(page):
    Path("example.py").write_text("\n".join(["import bench", *programs(page)]))
    subprocess.run([sys.executable, "example.py"], check=True)


def test_every_option_metric_dataset_and_public_name_is_in_the_docs():
    manual = " ".join(map(text_of, MANUAL))
    settings = set(Settings.model_fields) - {"plugins", "fingerprint"}
    options = [f"--{name.replace('_', '-')}" for name in settings]
    names = [f"`{spec.name}`" for spec in (*registry().metrics, *registry().datasets)]
    public = set(bench.__all__) - {"Ahead", "Floats", "Kind", "Layout", "Model", "Rows"}
    assert [word for word in (*options, *names, *public) if word not in manual] == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"(?<!\\)\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(linked).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_readme_links_every_page_of_the_manual():
    readme = text_of("README.md")
    assert [page.name for page in ROOT.glob("docs/*.md") if name_of(page) not in readme] == []


def test_the_readme_shows_rows_of_the_published_board():
    rows = re.findall(r"^\| \**\d+\** \|.*|^\*\*.*\*\*$", text_of("README.md"), re.MULTILINE)
    assert rows
    board = text_of("results/sp500/leaderboard.md")
    assert [row for row in rows if row not in board] == []
