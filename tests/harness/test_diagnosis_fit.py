import json
import math
import re
from pathlib import Path

import numpy as np
import pytest
from statsmodels.stats.diagnostic import acorr_ljungbox

import bench
from bench.commands.diagnose.fitting import examine
from support import cli, history, member, prices, walk, write

NOISY_PLUGIN = """
    import os, warnings
    from pathlib import Path
    import numpy as np
    import bench

    class Shrunk:
        warmup = 3

        def fit(self, history, task):
            os.write(1, b"NOISE"), os.write(2, b"NOISE"), warnings.warn("NOISE")
            Path("litter.log").write_text("")
            self.share = float(Path("share.txt").read_text())
            self.chosen = {"rows seen": len(history.y)}

        def predict(self, history, task):
            last, before = history.y[-1], history.y[-2]
            return bench.Forecast(point=np.array([last + self.share * (last - before)]))

        def details(self):
            return bench.Details(
                facts={"AIC": np.float32(12.5)},
                tables={"Terms": {"term": ["<b>"], "standard error": np.array([np.nan])}},
                curves={"Loss": {"step": [1, 2, 3], "validation": [3, np.nan, 1]}},
                estimated=1,
            )

    @bench.hookimpl
    def bench_models():
        return [bench.ModelSpec("shrunk", Shrunk)]
"""


def test_the_command_saves_a_quiet_page_of_a_plugins_fit():
    frame = prices(120, volume=walk(120, 1))
    frame.to_csv("my.csv", index=False)
    write("share.txt", "0.25")
    done = cli("diagnose", "my.csv", "--model=shrunk", "--plugin", write("p.py", NOISY_PLUGIN))
    assert (done.returncode, done.stderr) == (0, "")
    assert "NOISE" not in done.stdout
    assert re.search(r"step +validation\s+\S+\s+1 +3.0000\s+2 +n/a\s+3 +1.0000", done.stdout)
    assert not Path("litter.log").exists()

    (folder,) = Path("results/runs").iterdir()
    stored = json.loads((folder / "diagnosis.json").read_text())
    assert all((folder / name).stat().st_size for name in stored["files"])
    assert {"figures/curve-loss.png", "figures/residuals.png"} < set(stored["files"])
    assert r"\<b\>" in (folder / "diagnosis.md").read_text()
    fit, changes = stored["model"], np.diff(frame["close"])
    assert (fit["chosen"], fit["facts"]) == ({"rows seen": 120}, {"AIC": 12.5})
    residuals = changes[2:] - 0.25 * changes[1:-1]
    assert fit["rmse"] == pytest.approx(math.sqrt(np.mean(residuals**2)))
    assert fit["random_walk_rmse"] == pytest.approx(math.sqrt(np.mean(changes[2:] ** 2)))
    theirs = acorr_ljungbox(residuals, [10, 20], model_df=1)["lb_pvalue"]
    assert [test["p_value"] for test in fit["residuals"]["ljung_box"]] == pytest.approx(theirs)


def test_residuals_are_in_the_targets_units_though_the_model_sees_it_rebased():
    frame = prices(60).assign(adj_close=lambda frame: frame["close"] / 4)
    found = bench.diagnose(frame, "naive")
    assert found.model.scale == pytest.approx(4)
    assert found.residuals.to_numpy() == pytest.approx(np.diff(frame["adj_close"]))
    assert found.residuals.index[0] == frame["ds"][1]


def test_a_model_that_raises_is_named_and_costs_none_of_the_rest():
    class Broken:
        def fit(self, history, task):
            raise ValueError("no luck")

        def predict(self, history, task): ...

    found = bench.diagnose(prices(), Broken)
    assert (found.ok, found.model.status) == (False, "failed")
    assert "ValueError: no luck" in " ".join(repr(found).split())
    assert "Suggested orders" in " ".join(repr(found).split())


def test_a_model_that_needs_more_rows_is_skipped():
    found = bench.diagnose(prices(), bench.ModelSpec("hungry", object, min_history=500))
    assert found.ok
    assert "skipped needs 500 rows, and there are 100" in " ".join(repr(found).split())


@pytest.mark.parametrize(
    ("forecast", "points"),
    [
        (bench.Forecast(p_up=np.array([0.5])), None),
        (bench.Forecast(quantiles=np.arange(11.0)[None]), [5.0] * 19),
    ],
)
def test_a_model_without_points_is_judged_by_its_median_if_it_has_one(forecast, points):
    class Pointless:
        def fit_panel(self, histories, task): ...

        def predict_panel(self, histories, task):
            return [forecast]

    _, found = examine(member(Pointless), history(walk(20)), bench.Task())
    assert (None if found is None else found.tolist()) == points
