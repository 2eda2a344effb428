"""The Chronos extension, installed as a stranger would install it."""

import importlib
import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy.stats import norm

import bench
from bench.backtest.adapter import predict_each
from support import ROOT, block, by_model, cli, fitted, history, prices, rel_rmse, walk

TINY = "amazon/chronos-bolt-tiny"
TASK = bench.Task(horizon=3)
DECILES = [level / 10 for level in range(1, 10)]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chronos")
    # A copy, since the build leaves files beside the source.
    source = shutil.copytree(ROOT / "extensions" / "chronos", folder / "source")
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    install = [sys.executable, "-m", "pip", "install", "--quiet", *offline]
    subprocess.run([*install, "--target", folder / "site", source], check=True)
    return folder / "site"


@pytest.fixture(scope="module")
def plugin(site):
    with pytest.MonkeyPatch.context() as patched:
        patched.syspath_prepend(site)  # only for the import, or other tests would find the plugin
        return importlib.import_module("bench_chronos")


@pytest.fixture
def tiny(plugin):
    return lambda: plugin.Chronos(TINY)


@pytest.fixture(scope="module")
def weights():
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

    try:
        return Path(snapshot_download(TINY))
    except (HfHubHTTPError, LocalEntryNotFoundError) as error:
        pytest.skip(f"The Hugging Face hub cannot be reached: {error}")


@pytest.fixture(scope="module")
def library(weights):
    from chronos import BaseChronosPipeline

    return BaseChronosPipeline.from_pretrained(weights)


def test_the_installed_plugin_runs_and_gives_what_the_library_gives(site, library):
    import torch

    frame = prices(120)
    frame["close"] += 10 * np.sin(np.arange(120) * np.pi / 6)
    frame.to_csv("prices.csv", index=False)
    options = ["--dataset", "prices.csv", "--origins", 40, "--horizon", 2, "--out", "run"]
    call = f"chronos(model='{TINY}', context=96)"
    result = cli("run", "--models", call, *options, "--jobs", 1, PYTHONPATH=str(site))
    assert result.returncode == 0, result.stdout + result.stderr
    table = pd.read_parquet("run/forecasts.parquet").query("model != 'naive'")
    assert len(table) == 80
    for cutoff, rows in list(table.groupby("cutoff"))[::13]:  # from 79 rows of history to 118
        context = torch.tensor(frame.close[frame.ds <= cutoff].to_numpy()[-96:])
        deciles, median = library.predict_quantiles(context, 2, DECILES)
        assert np.allclose(rows.y_hat, median[0], rtol=1e-5)
        assert np.allclose(rows[[f"q{level}" for level in DECILES]], deciles[0], rtol=1e-5)

    # Far better than naive, but in 2020, which its pretraining may have seen.
    score = by_model(bench.load("run")).loc[call]
    assert score["rel_rmse"] < 0.7
    assert score["verdict"] != "better"
    assert "may have seen the test period" in Path("run/leaderboard.md").read_text(encoding="utf-8")


def test_when_all_is_installed_then_the_reference_page_is_what_the_command_prints(site):
    """With this extension: `bench list models --format markdown > docs/models/reference.md`."""
    printed = cli("list", "models", "--format", "markdown", PYTHONPATH=str(site)).stdout
    assert printed == (ROOT / "docs/models/reference.md").read_text(encoding="utf-8")


@pytest.mark.usefixtures("weights")
class TestWithWeights:
    def test_when_it_is_audited_then_there_is_no_finding(self, plugin):
        spec = replace(
            plugin.bench_models()[0], name="own", factory=partial(plugin.Chronos, TINY, 64)
        )
        assert bench.audit(spec, origins=6).findings == []

    def test_it_continues_a_seasonal_pattern(self, tiny):
        y = (
            100
            + 5 * np.sin(np.arange(300) * np.pi / 6)
            + np.random.default_rng(0).normal(0, 0.3, 300)
        )
        ends = np.arange(250, 297)
        assert rel_rmse(block(tiny, history(y), ends, horizon=3), y, ends, step=3) < 0.3

    def test_both_bands_cover_a_random_walk_about_as_they_claim(self, plugin):
        y, ends = walk(600), np.arange(200, 600)
        quantiles = block(lambda: plugin.Chronos(TINY, context=128), history(y), ends).quantiles[
            :, 0
        ]
        below = (y[ends, None] < quantiles).mean(axis=0)
        assert below[-2] - below[1] == pytest.approx(0.8, abs=0.07)
        assert below[-1] - below[0] == pytest.approx(0.95, abs=0.035)

    @pytest.mark.parametrize("scale", [1e-9, 1, 1e12])
    def test_the_fast_path_equals_predict_in_any_units(self, plugin, scale):
        y, ends = walk(100), np.array([20, 21, 50, 64, 65, 100])
        model = fitted(lambda: plugin.Chronos(TINY, context=64), history(y))
        fast = bench.roll(model, history(y * scale), ends, TASK)
        slow = predict_each(model.predict, history(y), ends, TASK)
        assert np.allclose(fast.quantiles / scale, slow.quantiles, rtol=1e-6, atol=0)

    def test_a_flat_series_stays_flat(self, tiny):
        assert (block(tiny, history(np.full(50, 5.0)), [50]).quantiles == 5).all()

    def test_it_loads_once_and_records_the_revision_and_the_context(self, plugin, tiny, weights):
        first = fitted(tiny, history(walk(50)))
        second = fitted(lambda: plugin.Chronos(TINY, context=10**9), history(walk(50)))
        assert first._pipeline is second._pipeline
        assert second.chosen == {"model": TINY, "revision": weights.name, "context": 2048}

    def test_a_copy_in_a_folder_is_the_same_model(self, plugin, tiny, weights):
        shutil.copytree(weights, "my copy")
        data = history(walk(50))
        local = block(lambda: plugin.Chronos("my copy"), data, [50])
        assert np.array_equal(local.quantiles, block(tiny, data, [50]).quantiles)

    def test_changed_weights_get_no_date_of_the_published_ones(self, plugin, weights):
        file = shutil.copytree(weights, Path("tuned")) / "model.safetensors"
        file.write_bytes(file.read_bytes()[:-4] + bytes(4))
        with pytest.raises(bench.InputError, match="chronos_any"):
            fitted(lambda: plugin.Chronos("tuned"), history(walk(50)))
        assert (
            len(fitted(lambda: plugin.AnyChronos("tuned"), history(walk(50))).chosen["revision"])
            == 64
        )

    def test_a_missing_device_is_named(self, tiny):
        with pytest.raises(bench.InputError, match="no device 'cuda:99'"):
            fitted(tiny, history(walk(50)), device="cuda:99")


@pytest.mark.parametrize("generation", [2, 3])
def test_later_generations_leak_no_rows_between_origins(plugin, generation):
    """Random weights do: the library's cross-learning would mix the windows of a batch anyway."""
    import chronos
    import torch

    torch.manual_seed(0)
    model_class = getattr(chronos, f"Chronos{generation}Model")
    patches = dict.fromkeys(["input_patch_size", "input_patch_stride", "output_patch_size"], 16)
    config = model_class.config_class(
        d_model=16,
        d_kv=8,
        d_ff=16,
        num_layers=1,
        num_heads=2,
        vocab_size=2,
        chronos_config={
            "context_length": 64,
            "use_reg_token": True,
            "quantiles": DECILES,
            **patches,
        },
        chronos_pipeline_class=f"Chronos{generation}Pipeline",
    )
    model = model_class(config)
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    model.save_pretrained("random")
    outcome = block(lambda: plugin.AnyChronos("random"), history(walk(90)), np.arange(50, 90))
    assert isinstance(outcome, bench.Forecast), outcome


def test_only_known_checkpoints_carry_a_past_date(plugin):
    known, unknown = plugin.bench_models()
    assert known.pretrained_until == date(2025, 10, 20) < unknown.pretrained_until
    with pytest.raises(bench.InputError, match="chronos_any"):
        fitted(lambda: plugin.Chronos("amazon/chronos-3-tiny"), history(walk(50)))


def test_weights_that_cannot_be_loaded_give_a_clear_error(plugin, monkeypatch):
    def problem(model):
        return block(lambda: plugin.AnyChronos(model), history(walk(50)), [50]).reason

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert "Cannot get example/absent from the Hugging Face hub" in problem("example/absent")
    Path("folder").mkdir()
    assert "needs config.json and model.safetensors" in problem("folder")
    Path("folder/config.json").write_text("{")
    Path("folder/model.safetensors").touch()
    assert "Download or save it again" in problem("folder")


@given(st.floats(-1e3, 1e3), st.floats(0, 1e3), st.floats(0.001, 0.999))
def test_normal_deciles_give_any_normal_quantile(plugin, mean, deviation, level):
    deciles = mean + deviation * norm.ppf(DECILES)
    found = plugin.on_grid(deciles, DECILES, [level])
    assert found == pytest.approx([mean + deviation * norm.ppf(level)], abs=1e-8)


def test_each_tail_follows_its_own_side(plugin):
    found = plugin.on_grid(np.array([14.0, 10.0, 9.0]), [0.1, 0.5, 0.9], [0.025, 0.1, 0.975])
    assert found == pytest.approx([10 - 1.96 / 1.2816, 9, 10 + 4 * 1.96 / 1.2816], abs=1e-3)
