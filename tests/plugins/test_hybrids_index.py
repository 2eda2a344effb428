from dataclasses import replace

import numpy as np
import pytest
from hybrid_members import Full, Spy, called

import bench
from bench_hybrids.from_members import FromMembers
from support import history, panel, prices

TASK = bench.Task(horizon=2)


def flat(name, value, rows=50, kind="price"):
    return replace(history(np.full(rows, float(value)), kind), name=name)


def forecasts(model, histories):
    model.fit_panel(histories, TASK)
    return dict(zip([h.name for h in histories], model.predict_panel(histories, TASK), strict=True))


def test_the_index_gets_the_equal_weighted_return_of_the_members_that_trade():
    """A gains 10% and B 2%. C ended a day ago, and D has no return."""
    histories = [flat("A", 10), flat("IX", 1000), flat("B", 50), flat("C", 1, 49), flat("D", -3)]
    result = forecasts(called("from_members(full(1, p_up=0.7), index='IX')")(), histories)
    assert np.allclose(result["IX"].point, 1060)
    assert np.allclose(result["IX"].p_up, 0.7)
    assert np.allclose(result["B"].point, 51)
    assert result["B"].parts().keys() == result["IX"].parts().keys() == {"point", "p_up"}


def test_returns_are_averaged_as_they_are():
    histories = [flat(*pair, kind="stationary") for pair in (("A", -1), ("B", 4), ("IX", 9))]
    assert np.allclose(forecasts(called("from_members(naive, 'IX')")(), histories)["IX"].point, 1.5)


def test_a_member_counts_on_its_last_day():
    leaving = flat("A", 10)
    leaving = replace(leaving, ahead=bench.Ahead(leaving.ahead.dates[:0]))
    model = called("from_members(shifted(1), 'IX')")()
    result = forecasts(model, [leaving, flat("B", 50), flat("IX", 1000)])
    assert np.allclose(result["IX"].point, 1060)


def test_a_halted_member_is_fitted_on_its_training_rows_when_it_trades_again():
    model = called("from_members(spy, 'IX')")()
    model.fit_panel([flat("A", 1), flat("B", 1, 40), flat("ended", 1, 9), flat("IX", 1)], TASK)
    later = [flat("A", 1, 60), flat("B", 1, 60), flat("ended", 1, 9), flat("IX", 1, 60)]
    model.predict_panel(later, TASK)
    assert [(seen.name, len(seen.y)) for seen, _ in Spy.fits] == [("A", 50), ("B", 40)]
    assert len({task.seed for _, task in Spy.fits}) == 2


@pytest.mark.parametrize(("pool", "expected"), [("all", [["A", "B"]]), ("series", ["A", "B"])])
def test_a_pooled_model_is_fitted_and_updated_once_without_the_index(pool, expected):
    seen = []

    class Pooled(Full):
        def fit(self, history, task):
            seen.append(history.name)

        def fit_panel(self, histories, task):
            seen.append([history.name for history in histories])

        update, update_panel = fit, fit_panel

    member = bench.Member(bench.ModelSpec("pooled", Pooled, pooled=True), pool=pool)
    model, histories = FromMembers(member, "IX"), [flat("A", 1), flat("IX", 1), flat("B", 1)]
    model.fit_panel(histories, TASK)
    assert model.can_update
    model.update_panel(histories, TASK)
    assert seen == 2 * expected


@pytest.mark.parametrize(
    ("histories", "message"),
    [
        ([flat("A", 1), flat("^GSPC", 1)], r"did you mean '\^GSPC'"),
        ([flat("GSPC", 1)], "needs a panel"),
        ([flat("GSPC", 1), flat("A", 1, 49)], "no member of GSPC has a price on 2020-03-10"),
    ],
)
def test_without_an_index_or_members_it_declines(histories, message):
    with pytest.raises(bench.Decline, match=message):
        forecasts(called("from_members(naive, 'GSPC')")(), histories)


def test_a_run_on_a_ragged_panel():
    frame = panel(A=prices(300, 1), B=prices(295, 2), IX=prices(300, 3))
    call = "from_members(log(drift), index='IX')"
    run = bench.run(models=call, dataset=frame, origins=10, horizon=2, jobs=1)
    table = run.forecasts.query("model == @call and step == 1")
    returns = (table.y_hat / table.y_cutoff - 1).groupby([table.cutoff, table.unique_id]).sum()
    by_series = returns.unstack().replace(0, np.nan)
    assert len(by_series) == 10
    both = by_series.dropna()
    assert 0 < len(both) < 10
    assert np.allclose(both.IX, (both.A + both.B) / 2)
    assert np.allclose(by_series.IX.iloc[-3:], by_series.A.iloc[-3:])
