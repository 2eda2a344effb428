"""Any of darts' models by its class name."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

import bench
from bench_darts.nets import NamedNet
from bench_darts.regressors import NamedRegressor, require_lightgbm
from bench_darts.series import series_of

_REASONS = {
    "it downloads weights whose training data may hold the test period": (
        "Chronos2Model PatchTSTFMModel T0Model TimesFM2p5Model TimesFM3Model TiRexModel TiRex2Model"
    ),
    "it wraps statsforecast without the safeguards for prices; use statsforecast(...)": (
        "AutoARIMA AutoCES AutoETS AutoMFLES AutoTBATS AutoTheta Croston StatsForecastModel TBATS"
    ),
    "it wraps other darts models; use ensemble(...), or the intervals that bench adds itself": (
        "ConformalNaiveModel ConformalQRModel EnsembleModel MultivariateModel NaiveEnsembleModel "
        "RegressionEnsembleModel"
    ),
    "it forecasts classes, not values": (
        "CatBoostClassifierModel LightGBMClassifierModel SKLearnClassifierModel XGBClassifierModel"
    ),
    "it smooths a series and forecasts nothing": (
        "GaussianProcessFilter KalmanFilter MovingAverageFilter"
    ),
    "it would be fitted to returns, where it is not the usual baseline; use naive or drift": (
        "GlobalNaiveAggregate GlobalNaiveDrift GlobalNaiveSeasonal"
    ),
    "it wraps neuralforecast; use neuralforecast(...)": "NeuralForecastModel",
    "it needs evenly spaced dates, and darts fills holidays from the future": "Prophet",
    "darts has renamed it; use RandomForestModel or SKLearnModel": "RandomForest RegressionModel",
    "it needs several columns; use var": "VARIMA",
}
_REFUSED = {name: reason for reason, names in _REASONS.items() for name in names.split()}
_OUR_NAMES = {
    "input_chunk_length": "window",
    "lags": "window",
    "lags_past_covariates": "covariates",
    "n_epochs": "steps",
    "optimizer_kwargs": "learning_rate",
}
# With a likelihood, darts would forecast one random sample. Encoders need dates.
_FIXED = (
    *("output_chunk_length", "output_chunk_shift", "likelihood", "quantiles", "loss_fn"),
    *("add_encoders", "lags_future_covariates", "random_state", "multi_models", "training_length"),
)


@dataclass
class _Local:
    """A statistical model of one series. It gets the raw values, and does its own differencing."""

    library_class: Any
    arguments: dict[str, Any]

    def fit(self, history: bench.History, task: bench.Task) -> None:
        self.fit_panel([history], task)

    def fit_panel(self, histories: Sequence[bench.History], task: bench.Task) -> None:
        if any(history.weights is not None for history in histories):
            raise bench.Decline(f"darts' {self.library_class.__name__} takes no sample weights")
        self.arguments = _seasonal(self.library_class.__name__, task.season) | self.arguments
        # A model that can only forecast from the end of its fit is refitted at every origin.
        transfers = self.library_class(**self.arguments).supports_transferable_series_prediction
        self._training = {history.name: history for history in histories if transfers}
        self._fitted: dict[str, Any] = {}  # filled on demand, as not every series is forecast

    def predict(self, history: bench.History, task: bench.Task) -> bench.Forecast:
        if history.name in self._training:
            if history.name not in self._fitted:
                self._fitted[history.name] = self._fit(self._training[history.name])
            values = self._fitted[history.name].predict(task.horizon, series=series_of(history.y))
        else:
            values = self._fit(history).predict(task.horizon)
        return bench.Forecast(point=np.asarray(values.values()[:, 0], np.float64))

    def _fit(self, history: bench.History) -> Any:
        model = self.library_class(**self.arguments)
        bench.require_rows(history, model.min_train_series_length)
        model.fit(series_of(history.y))
        return model


def _seasonal(name: str, season: int) -> dict[str, Any]:
    """Without dates, darts would take a season of 12 for smoothing and of 1 for the baseline."""
    if name == "ExponentialSmoothing":
        return {"seasonal_periods": season} if season > 1 else {"seasonal": None}
    return {"K": season} if name == "NaiveSeasonal" else {}


@bench.NamedNet.factory(_REFUSED.get)
def darts(
    name: Annotated[str, 'A class in darts.models, such as "NBEATSModel".'],
    **arguments: Annotated[Any, "The class's own arguments, such as its sizes."],
) -> bench.Model:
    """Any of darts' networks, regressors or statistical models by its class name."""
    from darts import models
    from darts.models.forecasting.sklearn_model import SKLearnModel
    from darts.models.forecasting.torch_forecasting_model import TorchForecastingModel
    from darts.utils.utils import NotImportedModule

    bench.check_class("darts", name, models.__all__, _REFUSED)
    if name == "LightGBMModel":
        require_lightgbm()
    library_class = getattr(models, name)
    if isinstance(library_class, NotImportedModule):  # a stand-in, which would fail only when built
        raise bench.InputError(f"darts' {name} needs a library that is not installed.")
    if issubclass(library_class, TorchForecastingModel):
        also = ["use_reversible_instance_norm"]
        return NamedNet.of(library_class, arguments, fixed=_FIXED, our_names=_OUR_NAMES, also=also)
    if issubclass(library_class, SKLearnModel):
        ours = {key: arguments.pop(key) for key in ("window", "covariates") if key in arguments}
        our_names = {key: _OUR_NAMES[key] for key in ("lags", "lags_past_covariates")}
        also = list(library_class(lags=1).model.get_params())
        bench.check_arguments(
            library_class, arguments, fixed=_FIXED, our_names=our_names, also=also
        )
        return NamedRegressor(library_class=library_class, arguments=arguments, **ours)
    bench.check_arguments(library_class, arguments, fixed=_FIXED)
    return _Local(library_class, arguments)
