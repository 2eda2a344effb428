"""Models made of other models, which they are given as factories."""

from functools import partial

import bench
from bench_hybrids.boosted import Boosted
from bench_hybrids.calendar_tree import CalendarTree
from bench_hybrids.ensemble import Ensemble
from bench_hybrids.from_members import FromMembers
from bench_hybrids.residual import Residual
from bench_hybrids.transforms import BoxCox, Log
from bench_hybrids.tuned import Tuned

_ZHANG = "Zhang (2003)"
_CHATTERJEE = (
    "Chatterjee, ARIMA/SARIMA vs LSTM with Ensemble learning Insights for Time Series Data"
)
_BOX_COX = "Box and Cox (1964)"

# Name: call, summary, source.
_PRESETS = {
    "arima_lstm": (
        "residual(base=arima, corrector=lstm)",
        "ARIMA, corrected by an LSTM on its errors.",
        _ZHANG,
    ),
    "sarima_lstm": (
        "residual(base=sarima, corrector=lstm)",
        "Seasonal ARIMA, corrected by an LSTM on its errors.",
        _ZHANG,
    ),
    "sarima_lstm_value": (
        "residual(base=sarima, corrector=lstm, predicts='value')",
        "An LSTM that reads the series and seasonal ARIMA's errors, and forecasts the series.",
        "A SARIMA-LSTM study of Tesla",
    ),
    "sarima_tree": (
        "residual(base=sarima, corrector=calendar_tree)",
        "Seasonal ARIMA, corrected by a decision tree on calendar events.",
        _CHATTERJEE,
    ),
    "weighted_ensemble": (
        "ensemble(arima, mlp, linear, method='weighted')",
        "ARIMA, an MLP and a linear regression, weighted by their validation errors.",
        _CHATTERJEE,
    ),
    "stacked_lstm": (
        "ensemble(lstm(window=10, hidden=16), lstm(window=20, layers=2), lstm(window=40), "
        "method='stacking', refit=False)",
        "Three differently configured LSTMs, joined by a ridge regression.",
        _CHATTERJEE,
    ),
    "adaboost_lstm": (
        "boosted(model=lstm(window=20), rounds=5)",
        "Five rounds of AdaBoost over an LSTM.",
        _CHATTERJEE,
    ),
}


@bench.hookimpl
def bench_models() -> list[bench.ModelSpec]:
    part = partial(bench.ModelSpec, cost=0, in_all=False, cached=True)
    return [
        part("residual", Residual, source=f"{_ZHANG}; Lee, White and Granger (1993)"),
        part("ensemble", Ensemble, source="Bates and Granger (1969); Wolpert (1992)"),
        part("boosted", Boosted, source="AdaBoost.R2; Drucker (1997)", cost=5),
        part("tuned", Tuned, source="Optuna; SciPy differential_evolution", random=True, cost=10),
        part("log", Log, source=_BOX_COX),
        part("boxcox", BoxCox, source=_BOX_COX),
        part("from_members", FromMembers, source="Gupta, arXiv:2512.21804", pooled=True),
        bench.ModelSpec(
            "calendar_tree",
            CalendarTree,
            source="scikit-learn DecisionTreeRegressor",
            requires=("sklearn.tree",),
            takes_weights=True,
            cost=0.05,
            cached=True,
        ),
        *(
            bench.ModelSpec(name, bench.Preset(call), summary=summary, source=source)
            for name, (call, summary, source) in _PRESETS.items()
        ),
    ]
