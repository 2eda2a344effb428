from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter
from statsforecast.models import ARIMA

import bench
from support import block, fitted, history, rel_rmse, walk

ROWS, ENDS = 700, np.arange(500, 690)
NEWS, NOISE = np.random.default_rng(5).normal(size=(2, ROWS))


def led_by(news, lag):
    return 1000 + (2 * np.roll(news, lag) + NOISE).cumsum()


def with_known(y, event):
    data = history(y, event=event[: len(y)])
    return replace(data, ahead=replace(data.ahead, covariates={"event": event[len(y) :]}))


@pytest.mark.parametrize("covariate", [NEWS, 50 + NEWS.cumsum(), 1e9 + 1e7 * NEWS])
@pytest.mark.parametrize("horizon", [1, 3])
def test_a_leading_covariate_gives_skill_as_a_signal_or_a_level(covariate, horizon):
    y = led_by(NEWS, horizon)
    forecast = block("sarimax", history(y, lead=covariate), ENDS, horizon=horizon)
    assert rel_rmse(forecast, y, ENDS, horizon) < 0.55  # 0.45 at best


def test_a_stationary_target_is_explained_as_it_is():
    y = 3 + 2 * np.roll(NEWS, 1) + NOISE
    forecast = block("sarimax", history(y, "stationary", lead=NEWS), ENDS)
    assert (forecast.point[:, 0] - y[ENDS]).std() < 1.1


def test_a_covariate_equal_to_the_same_days_target_gains_nothing():
    y = walk(ROWS)
    data = history(y, copy=y, twice=2 * y, change=np.diff(y, prepend=np.nan))
    assert 0.98 < rel_rmse(block("sarimax", data, ENDS), y, ENDS) < 1.03


def test_a_known_column_enters_on_its_own_day_as_in_the_library():
    event = (NEWS > 1).astype(float)
    y = (NOISE.cumsum() + 8 * event)[:600]
    y, event = y - y[0], event - event[0]
    peer = ARIMA(order=(0, 1, 1), include_drift=True).fit(y[:500], event[:500, None])
    ends = np.arange(500, 601, 10)
    theirs = [peer.forward(y[:e], 5, event[:e, None], event[e : e + 5, None])["mean"] for e in ends]
    ours = block("sarimax", with_known(y, event), ends, horizon=5)
    assert np.allclose(ours.point, theirs, atol=0.01)


def test_seasonal_errors_and_updates_work_with_covariates():
    y = 1000 + (2 * np.roll(NEWS, 1) + lfilter([1], [1, 0, 0, 0, -0.9], NOISE)).cumsum()
    plain, seasonal = (
        rel_rmse(block(call, history(y, lead=NEWS), ENDS, update=50, season=4), y, ENDS)
        for call in ("sarimax", "sarimax(seasonal_order=(1,0,0))")
    )
    assert seasonal < 0.7 * plain


def test_details_give_effects_per_unit_and_leave_out_useless_columns():
    holes = np.where(np.arange(ROWS) % 50 == 0, np.nan, 100 * NEWS)
    useless = {"again": 3 * holes, "flat": np.ones(ROWS), "empty": np.full(ROWS, np.nan)}
    data = history(led_by(NEWS, 1), lead=holes, line=np.arange(ROWS) / 3, **useless)
    table = fitted("sarimax", data).details().tables["Coefficients"]
    assert table["coefficient"] == ["ma1", "drift", "lead, lag 1", "lead, lag 2"]
    assert table["estimate"][2:] == pytest.approx([0.02, 0], abs=0.0015)
    assert table["standard error"][2] == pytest.approx(0.01 / np.sqrt(ROWS), rel=0.15)


def test_no_step_reads_a_past_only_covariate_after_the_cutoff():
    y, task = led_by(NEWS, 1), bench.Task(horizon=4)
    columns = {"signal": NEWS, "level": np.where(NEWS > 1.5, np.nan, NEWS.cumsum())}
    model = fitted("sarimax", bench.until(history(y, **columns), 500, 4), horizon=4)
    real = bench.roll(model, history(y, **columns), ENDS, task)
    later = np.arange(ROWS) >= ENDS[9]
    changed = {name: np.where(later, 1000, values) for name, values in columns.items()}
    other = bench.roll(model, history(y, **changed), ENDS, task)
    assert np.array_equal(real.point[:10], other.point[:10])
    assert not np.allclose(real.point[10], other.point[10], rtol=1e-6)


@pytest.mark.parametrize(
    ("call", "columns", "reason"),
    [
        ("sarimax", {}, "no covariates"),
        ("sarimax", {"volume": np.zeros(ROWS)}, "no covariate varies"),
        ("sarimax(covariates='vix')", {"volume": NEWS}, "no covariate 'vix', only volume"),
        ("sarimax(covariates=['Volume'], lags=150)", {"volume": NEWS}, "needs 912 rows"),
        ("sarimax(lags=150)", {"a": NEWS, "b": NOISE}, "above the limit"),
    ],
)
def test_it_declines_with_the_reason(call, columns, reason):
    outcome = block(call, history(walk(ROWS), **columns), ENDS)
    assert (outcome.status, reason in outcome.reason) == ("skipped", True)
