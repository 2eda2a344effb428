import numpy as np
import pytest
from hybrid_members import Spy, fit, forecast, linear_and_not
from sklearn.ensemble import AdaBoostRegressor
from sklearn.tree import DecisionTreeRegressor

import bench
from bench_hybrids.boosted import Boosted
from support import history, walk

Y = linear_and_not(400)
STARTUP = 30


class Stump(bench.Batched):
    warmup = STARTUP

    def fit(self, history, task):
        y, weights = history.y, history.weights[STARTUP:]
        self.tree = DecisionTreeRegressor(max_depth=2).fit(
            y[STARTUP - 1 : -1, None], y[STARTUP:], weights
        )

    def predict_many(self, history, ends, task):
        return bench.Forecast(point=self.tree.predict(history.y[ends - 1, None])[:, None])


@pytest.mark.parametrize(
    ("loss", "learning_rate"), [("linear", 1.0), ("square", 0.5), ("exponential", 1.0)]
)
def test_it_is_scikit_learns_adaboost(loss, learning_rate):
    weights = []

    class NoResampling(np.random.RandomState):
        """The library draws a sample by the weights. This hands its trees the weights instead."""

        def choice(self, rows, size, replace, p):
            weights.append(p.copy())
            return rows

    class Weighted(DecisionTreeRegressor):
        def fit(self, x, y):
            return super().fit(x, y, weights[-1])

    options = {"loss": loss, "learning_rate": learning_rate}
    library = AdaBoostRegressor(
        Weighted(max_depth=2), n_estimators=25, random_state=NoResampling(0), **options
    ).fit(Y[STARTUP - 1 : 299, None], Y[STARTUP:300])

    stump = bench.Member(bench.ModelSpec("stump", Stump, takes_weights=True))
    model, task, ends = Boosted(stump, rounds=25, **options), bench.Task(), np.arange(300, 400)
    model.fit(history(Y[:300], "stationary"), task)
    rounds = len(library.estimators_)
    assert model.chosen == {"rounds": rounds}
    assert np.allclose(
        model.details().tables["rounds"]["vote"], library.estimator_weights_[:rounds]
    )
    point = bench.roll(model, history(Y, "stationary"), ends, task).point[:, 0]
    assert np.allclose(point, library.predict(Y[ends - 1, None]))


def test_a_price_is_weighted_by_its_relative_error():
    y = np.concatenate([np.full(50, 10.0), np.full(25, 20.0), np.full(25, 35.0)])
    fit("boosted(spy, rounds=2)", history(y))
    first, second = (seen.weights for seen, _ in Spy.fits)
    assert (first == 1).all()
    assert np.argsort(-second)[:2].tolist() == [50, 75]


def test_a_perfect_model_is_fitted_once():
    assert fit("boosted(spy)", history(np.full(50, 3.0))).chosen == {"rounds": 1}


def test_the_weights_reach_a_model_inside_another():
    forecast("boosted(log(residual(naive, spy)), rounds=2)", history(walk(200)), [150])
    assert Spy.fits[1][0].weights.std() > 0.1


def test_a_net_that_learns_all_steps_at_once_is_boosted_with_its_p_up():
    result = forecast("boosted(cnn(steps=5), rounds=2)", history(walk(200)), [190, 191], horizon=3)
    assert result.point.shape == result.p_up.shape == (2, 3)
