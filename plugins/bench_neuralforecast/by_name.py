"""Any of neuralforecast's models by its class name."""

import inspect
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

import bench
from bench_neuralforecast.nets import LibraryNet

_REFUSED = {
    "HINT": "it reconciles a hierarchy of series, which the data does not have",
    "Informer": "its attention draws random rows, so each forecast is one random sample",
    "StemGNN": "it needs several series side by side, and on one ignores its window",
    "TimeLLM": "it downloads a language model whose training data may hold the test period",
}
_OUR_NAMES = {
    "input_size": "window",
    "max_steps": "steps",
    "windows_batch_size": "batch_size",
    "early_stop_patience_steps": "patience",
    "hist_exog_list": "covariates",
}


@dataclass(kw_only=True)
class _Named(bench.NamedNet, LibraryNet):
    def build(self, channels: int, task: bench.Task) -> Any:
        from bench_neuralforecast.engine import build

        name = self.library_class.__name__
        # The default trend and season stacks need a horizon above 1.
        needed = {"stack_types": 3 * ["identity"]} if name in ("NBEATS", "NBEATSx") else {}
        return build(name, self, channels, task.seed, **needed | self.arguments)

    def step(self, recent: bench.Floats) -> bench.Floats:
        alone = super().step
        if self.library_class.__name__ == "TimesNet":
            # It picks its periods over the whole batch, where later windows would leak.
            return np.concatenate([alone(window[None]) for window in recent])
        return alone(recent)


def _refusal(name: str) -> str | None:
    if name.lower().startswith("auto") and name.lower() != "autoformer":
        return "the Auto classes start Ray, which reports to external servers; use tuned(...)"
    return _REFUSED.get(name)


@bench.NamedNet.factory(_refusal)
def neuralforecast(
    name: Annotated[str, 'A class in neuralforecast.models, such as "NBEATS".'],
    **arguments: Annotated[Any, "The class's own arguments, such as its sizes."],
) -> bench.Model:
    """Any of neuralforecast's networks by its class name, on a window of returns."""
    from neuralforecast import models
    from neuralforecast.common._base_model import BaseModel

    bench.check_class("neuralforecast", name, models.__all__, _REFUSED)
    library_class = getattr(models, name)
    # These configure the library's trainer and scalers, which are not used.
    fixed = inspect.signature(BaseModel).parameters
    return _Named.of(library_class, arguments, fixed=fixed, our_names=_OUR_NAMES)
