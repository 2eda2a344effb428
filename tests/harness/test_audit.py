import numpy as np
import pandas as pd
import pytest

import bench
from faulty_plugin import Last
from support import by_model, cli, days, prices, walk, write

PLUGIN = """
import numpy as np
import pandas as pd
import bench

VALUES = {
    "honest": lambda y, ends: y[ends - 1],
    "next_value": lambda y, ends: y[np.minimum(ends, len(y) - 1)],
    "whole_scale": lambda y, ends: y[ends - 1] + 1e-3 * (y[ends - 1] - y.mean()) / y.std(),
    "centred": lambda y, ends: pd.Series(y).rolling(5, 1, center=True).mean().to_numpy()[ends - 1],
}

class Fast(bench.Batched):
    def __init__(self, way: str) -> None:
        self.way = way

    def fit(self, history, task):
        pass

    def predict_many(self, history, ends, task):
        values = VALUES[self.way](history.y, ends)
        return bench.Forecast(point=np.repeat(values[:, None], task.horizon, axis=1))

@bench.hookimpl
def bench_models():
    return [bench.ModelSpec("fast", Fast)]
"""
LEAKY = ["fast('next_value')", "fast('whole_scale')", "fast('centred')"]


def results(audit):
    return {check.name: check.result for check in audit.checks}


class Steady(Last):
    def predict(self, history, task):
        return bench.Forecast(point=np.full(task.horizon, history.y[-1]))


def test_leaky_plugins_get_leak_in_a_run():
    run = bench.run([*LEAKY, "fast('honest')"], prices(300), plugins=write("fast.py", PLUGIN))
    assert by_model(run)["status"][LEAKY].tolist() == ["leak"] * 3
    assert set(run.forecasts["model"]) == {"naive", "fast('honest')"}


@pytest.mark.parametrize("call", LEAKY)
def test_leaky_plugins_fail_the_audit(call):
    audit = bench.audit(call, plugins=write("fast.py", PLUGIN))
    assert not audit.ok
    assert results(audit)["later target"] == "leak"
    assert results(audit)["later covariates"] == "ok"
    assert results(audit)["random walk"] == ("ok" if "scale" in call else "leak")


@pytest.mark.parametrize(("way", "status"), [("honest", 0), ("centred", 1)])
def test_the_command_exits_with_1_on_a_finding_and_says_what_to_fix(way, status):
    done = cli("audit", f"fast({way!r})", "--plugin", write("fast.py", PLUGIN))
    assert done.returncode == status
    assert ("trailing windows" in " ".join(done.stdout.split())) == bool(status)


def test_when_a_model_is_the_first_to_import_torch_then_its_threads_are_no_finding():
    plugin = (
        PLUGIN
        + """
def by_threads(y, ends):
    import torch
    torch.manual_seed(0)
    return y[ends - 1] + torch.get_num_threads()

VALUES["threads"] = by_threads
"""
    )
    file = write("fast.py", plugin)
    done = cli("audit", "fast('threads')", "--plugin", file, OMP_NUM_THREADS="2")
    assert done.returncode == 0, done.stdout


def test_when_gaps_in_a_covariate_are_filled_backwards_then_the_audit_finds_it():
    class Backfills(bench.Batched):
        def fit(self, history, task):
            pass

        def predict_many(self, history, ends, task):
            filled = pd.DataFrame(history.covariates).bfill().fillna(0).sum(axis=1).to_numpy()
            values = history.y[ends - 1] + 1e-3 * (filled[ends - 1] % 100)
            return bench.Forecast(point=np.repeat(values[:, None], task.horizon, axis=1))

    found = results(bench.audit(Backfills))
    assert (found["later target"], found["later covariates"]) == ("ok", "leak")


def without_spikes(y, volume):
    moves = y.pct_change()
    return y.mask((moves.abs() > 0.05) & (moves * moves.shift(-1) < 0)).ffill()


def winsorised(y, volume):
    moves = y.pct_change().fillna(0)
    return y * (1 + 0.05 * moves.clip(*moves.quantile([0.001, 0.999])))


@pytest.mark.parametrize(
    "clean",
    [
        without_spikes,
        winsorised,
        lambda y, volume: y.mask(y.diff() == 0).interpolate(),
        lambda y, volume: y.mask(volume == 0).interpolate(),
    ],
    ids=["spikes", "extremes", "stale prices", "no volume"],
)
def test_when_cleaning_looks_ahead_only_at_rare_rows_then_the_audit_finds_it(clean):
    class Cleans(bench.Batched):
        def fit(self, history, task):
            pass

        def predict_many(self, history, ends, task):
            values = clean(pd.Series(history.y), history.covariates["volume"]).to_numpy()[ends - 1]
            return bench.Forecast(point=np.repeat(values[:, None], task.horizon, axis=1))

    assert not bench.audit(Cleans).ok


def test_when_a_fit_is_kept_by_series_name_then_the_audit_finds_it():
    slopes = {}

    class Remembers(Steady):
        def fit(self, history, task):
            self.slope = slopes.setdefault(history.name, np.diff(history.y).mean())

        def predict(self, history, task):
            return bench.Forecast(point=np.full(task.horizon, history.y[-1] + self.slope))

    class ReadsItsName(Steady):
        def predict(self, history, task):
            return bench.Forecast(point=np.full(task.horizon, history.y[-1] + len(history.name)))

    assert results(bench.audit(Remembers))["repeatability"] == "leak"
    assert bench.audit(ReadsItsName).ok


def test_when_the_fast_path_is_wrong_at_one_origin_then_the_audit_finds_it():
    class Slips(Steady):
        def predict_many(self, history, ends, task):
            values = history.y[ends - 1] + (np.arange(len(ends)) == 7)
            return bench.Forecast(point=np.repeat(values[:, None], task.horizon, axis=1))

    assert results(bench.audit(Slips))["predict_many"] == "failed"


def test_when_a_model_is_unseeded_then_the_audit_says_to_use_the_seed():
    class Unseeded(Steady):
        def predict(self, history, task):
            return bench.Forecast(point=np.random.default_rng().normal(100, 1, task.horizon))

    audit = bench.audit(Unseeded)
    assert [check.name for check in audit.findings] == ["repeatability"]
    assert "task.seed" in repr(audit)


def test_when_a_model_ignores_the_horizon_then_it_breaks_the_contract():
    class OneStep(Steady):
        def predict(self, history, task):
            return bench.Forecast(point=history.y[-1:])

    assert results(bench.audit(OneStep))["contract"] == "failed"
    assert bench.audit(Steady).ok


def test_a_model_is_told_the_task_as_in_a_run():
    names = set()

    class NotesTheTask(Steady):
        def fit(self, history, task):
            names.add(task.name)

    assert bench.audit(NotesTheTask, task="direction").ok
    assert names == {"direction"}


def test_when_a_model_declines_the_simulated_data_then_the_audit_asks_for_other_data():
    class Picky(Steady):
        def fit(self, history, task):
            if "sentiment" not in history.covariates:
                raise bench.Decline("it needs sentiment")

    with pytest.raises(bench.InputError, match=r"needs sentiment.*--dataset"):
        bench.audit(Picky)
    assert bench.audit(Picky, prices(300, sentiment=np.arange(300.0))).ok


def fixed_at_the_fit(forecaster):
    class Wrapper:
        def fit(self, history, task):
            self.point = forecaster(history.y, task.horizon)

        def predict(self, history, task):
            return bench.Forecast(point=np.broadcast_to(self.point, task.horizon))

    return Wrapper


def library_forecast(y, horizon):
    from statsmodels.tsa.ar_model import AutoReg

    return AutoReg(y, lags=2).fit().forecast(horizon)


RETURNS = pd.DataFrame({"ds": days(300), "y": np.diff(np.log(walk(301)))})


@pytest.mark.parametrize("data", [None, RETURNS], ids=["prices", "returns"])
@pytest.mark.parametrize(
    ("forecaster", "result"),
    [
        (library_forecast, "failed"),
        (lambda y, horizon: y[-1], "failed"),
        (lambda y, horizon: y[-20:].mean(), "failed"),
        (lambda y, horizon: 100.0, "note"),
        (lambda y, horizon: y.mean(), "note"),
        (lambda y, horizon: np.median(y), "note"),
        (lambda y, horizon: np.polyval(np.polyfit(range(len(y)), y, 1), len(y)), "note"),
    ],
    ids=["library", "last", "last 20", "constant", "mean", "median", "trend"],
)
def test_ignoring_the_history_is_a_finding_if_the_model_needs_it(forecaster, result, data):
    audit = bench.audit(fixed_at_the_fit(forecaster), data)
    assert results(audit)["history"] == result
    assert audit.ok == (result == "note")
    assert ("Hand the library those rows" in " ".join(repr(audit).split())) != audit.ok


def test_a_model_that_reads_only_a_covariate_uses_the_history_but_the_column_is_not_checked():
    class ReadsTrend(Steady):
        def predict(self, history, task):
            return bench.Forecast(point=np.full(task.horizon, history.covariates["trend"][-1]))

    centred = pd.Series(walk(300)).rolling(61, 1, center=True).mean()
    audit = bench.audit(ReadsTrend, prices(300, trend=centred))
    assert results(audit)["history"] == "ok"
    assert "checks the model's code, and not the data" in repr(audit)
    assert "cannot check whether a column already holds the future" in audit.checks[-1].detail


def test_when_the_task_is_unknown_then_the_audit_is_refused():
    with pytest.raises(bench.InputError, match="There is no task called 'directon'"):
        bench.audit("naive", task="directon")
