"""darts' scikit-learn-style regressors on lagged changes, as trees cannot extrapolate prices."""

from abc import abstractmethod
from dataclasses import dataclass
from importlib import import_module
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge

import bench
from bench_darts.series import series_of

_MAX_EXAMPLES = 500_000
_PATIENCE = 20
_LIGHTGBM = {"n_jobs": 1, "deterministic": True, "force_col_wise": True, "verbose": -1}

Lags = Annotated[bench.Count, "Number of lagged returns to use."]


def require_lightgbm() -> None:
    """LightGBM's wheels leave out the OpenMP runtime, which macOS and slim Linux images lack."""
    try:
        import_module("lightgbm")
    except OSError as error:
        raise bench.Decline(
            "LightGBM cannot load. It needs the OpenMP runtime: `brew install libomp` on macOS, "
            f"the package libgomp1 on Debian and Ubuntu. The error was: {error}"
        ) from error


@dataclass(kw_only=True)
class Regressor(bench.Learner):
    window: Lags = 10

    @abstractmethod
    def build(self, seed: int, **lags: int | None) -> Any:
        """A new darts model."""

    def train(self, examples: bench.Examples, task: bench.Task, **options: Any) -> None:
        lags = self.window if examples.channels > 1 else None
        self.model = self.build(task.seed, lags=self.window, lags_past_covariates=lags)
        self.model.fit(**_series(examples[-_MAX_EXAMPLES:]), **options)

    def step(self, recent: bench.Floats) -> bench.Floats:
        """Calls the estimator itself, as darts' `predict` wants an object for each window."""
        features = np.column_stack([recent[:, :, 0], recent[:, :, 1:].reshape(len(recent), -1)])
        return np.asarray(self.model.model.predict(features), np.float64)


@dataclass(kw_only=True)
class LightGbm(Regressor):
    """Gradient-boosted trees on the last few returns."""

    trees: Annotated[bench.Count, "Maximum number of trees, with early stopping."] = 300
    leaves: Annotated[int, Ge(2), "Maximum number of leaves in a tree."] = 8
    learning_rate: Annotated[bench.Positive, "Shrinkage applied to each tree."] = 0.05

    def build(self, seed: int, **lags: int | None) -> Any:
        from darts.models import LightGBMModel

        return LightGBMModel(
            **lags,
            n_estimators=self.trees,
            num_leaves=self.leaves,
            learning_rate=self.learning_rate,
            subsample=0.7,
            subsample_freq=1,
            random_state=seed,
            **_LIGHTGBM,
        )

    def train(self, examples: bench.Examples, task: bench.Task, **options: Any) -> None:
        require_lightgbm()
        from lightgbm import early_stopping

        training, held_out = examples.split()
        validation = _series(held_out[-_MAX_EXAMPLES // 5 :])
        super().train(
            training,
            task,
            **{f"val_{name}": series for name, series in validation.items()},
            callbacks=[early_stopping(_PATIENCE, verbose=False)],
        )
        self.chosen = {"trees": int(self.model.model.best_iteration_)}

    def details(self) -> bench.Details:
        losses = next(iter(self.model.model.evals_result_.values()))["l2"]
        curve = {"trees": np.arange(1.0, len(losses) + 1), "validation": losses}
        return bench.Details(facts=self.chosen, curves={"loss": curve})


@dataclass(kw_only=True)
class NamedRegressor(Regressor):
    library_class: Any
    arguments: dict[str, Any]

    def build(self, seed: int, **lags: int | None) -> Any:
        settings = _LIGHTGBM if self.library_class.__name__ == "LightGBMModel" else {}
        return self.library_class(**lags, random_state=seed, **settings | self.arguments)


def _series(examples: bench.Examples) -> dict[str, list[Any] | None]:
    tables, weights = zip(*examples.stretches(), strict=True)
    covariates = [series_of(table[:, 1:]) for table in tables] if examples.channels > 1 else None
    # Trees have a minimum total weight per leaf, which assumes that the weights average 1.
    mean = examples.weights.mean()
    return {
        "series": [series_of(table[:, 0]) for table in tables],
        "past_covariates": covariates,
        "sample_weight": [series_of(own / mean) for own in weights],
    }
