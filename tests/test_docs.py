"""The docs' examples run, and their tables match the code."""

import re
import shlex
import subprocess
import sys

import pytest

import bench
from bench.models.parameters import REQUIRED, describe
from bench.settings import Settings
from support import ROOT, cli, registry, write

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("results/sp500/*.md")]


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", text_of(page), re.DOTALL)[1]


@pytest.mark.parametrize(
    ("page", "file", "language"),
    [
        ("docs/plugins.md", "momentum.py", "python"),
        ("docs/runs.md", "study.toml", "toml"),
        ("docs/models.md", None, None),
    ],
)
def test_a_pages_command_runs(page, file, language):
    if file:
        write(file, example(page, language))
    done = cli(*shlex.split(example(page, "sh"))[1:])
    assert done.returncode == 0, done.stderr
    assert "skipped" not in done.stdout


def test_the_python_example_runs():
    subprocess.run(
        [sys.executable, write("example.py", example("docs/runs.md", "python"))], check=True
    )
    assert bench.load("my_run").ok


def test_every_model_is_listed_with_its_defaults():
    lines = text_of("docs/models.md").splitlines()
    shared = [line for line in lines if re.match(r"\| `\w+=", line)]
    for spec in registry().models:
        rows = [line for line in lines if line.startswith(f"| `{spec.name}` |")]
        assert rows, spec.name
        for parameter in describe(spec.factory) if callable(spec.factory) else []:
            default = "" if parameter.default is REQUIRED else f"={parameter.default!r}"
            assert f"`{parameter.name}{default.replace(' ', '')}`" in " ".join(rows + shared)


def test_every_option_metric_dataset_and_public_name_is_in_the_docs():
    manual = " ".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md"))
    options = [f"--{name.replace('_', '-')}" for name in Settings.model_fields if name != "plugins"]
    names = [f"`{spec.name}`" for spec in (*registry().metrics, *registry().datasets)]
    public = set(bench.__all__) - {"Ahead", "Floats", "Kind", "Layout", "Model", "Rows"}
    assert [word for word in (*options, *names, *public) if word not in manual] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", text_of(page)):
        assert (page.parent / target).exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(page.parent / target), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_readme_shows_rows_of_the_published_board():
    rows = [line for line in text_of("README.md").splitlines() if re.match(r"\| \d+ \|", line)]
    assert rows
    board = text_of("results/sp500/leaderboard.md")
    assert [row for row in rows if row not in board] == []
