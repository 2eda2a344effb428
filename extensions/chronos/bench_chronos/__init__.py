"""The pretrained Chronos forecasters, which learn nothing from the series they forecast."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Annotated

import numpy as np

import bench
from bench_chronos import checkpoints
from bench_chronos.quantiles import on_grid

Context = Annotated[bench.Count, "Number of recent rows to read, up to the checkpoint's limit."]

_BATCH = 32
_FEWEST_ROWS = 16  # one patch of the models' input


@dataclass
class AnyChronos(bench.Batched):
    """Any Chronos checkpoint, such as a fine-tuned one. Its training data may cover any date."""

    model: Annotated[str, "A name on the Hugging Face hub, or a folder."]
    context: Context = 512

    def fit(self, history: bench.History, task: bench.Task) -> None:
        bench.require_rows(history, _FEWEST_ROWS)
        checkpoint = self._checkpoint()
        self._pipeline = checkpoints.load(checkpoint, task.device)
        self._rows = min(self.context, self._pipeline.model_context_length)
        self.chosen = {"model": self.model, "revision": checkpoint.revision, "context": self._rows}

    def predict_many(
        self, history: bench.History, ends: bench.Rows, task: bench.Task
    ) -> bench.Forecast:
        # The models skip missing values, so a short history is padded with them.
        padded = np.concatenate([np.full(self._rows, np.nan), history.y])
        batches = np.split(ends + self._rows, range(_BATCH, len(ends), _BATCH))
        own = np.concatenate(
            [self._forecast(bench.windows(padded, at, self._rows), task.horizon) for at in batches]
        )
        quantiles = on_grid(own, self._pipeline.quantiles, (0.5, *task.quantiles))
        return bench.Forecast(point=quantiles[..., 0], quantiles=quantiles[..., 1:])

    def _checkpoint(self) -> checkpoints.Checkpoint:
        return checkpoints.find(self.model)

    def _forecast(self, recent: bench.Floats, horizon: int) -> bench.Floats:
        """The checkpoint's own quantiles: (origins, context) to (origins, horizon, levels)."""
        import torch
        from chronos import ChronosBoltPipeline

        # The models standardise each window too, but in float32, which loses small moves.
        centre = np.nanmean(recent, axis=1, keepdims=True)
        spread = np.nanstd(recent, axis=1, keepdims=True)
        scaled = torch.tensor((recent - centre) / np.where(spread > 0, spread, 1)).float()
        if isinstance(self._pipeline, ChronosBoltPipeline):
            own = self._pipeline.predict(scaled, horizon)
        else:
            # Cross-learning, the default of Chronos-3, would leak later origins' rows.
            own = torch.cat(self._pipeline.predict(scaled[:, None], horizon, cross_learning=False))
        return own.double().numpy().swapaxes(1, 2) * spread[..., None] + centre[..., None]


@dataclass
class Chronos(AnyChronos):
    """Chronos, a pretrained foundation model, without any fitting."""

    model: Annotated[
        str, f"One of {', '.join(checkpoints.PUBLISHED)}, or a folder with a copy of one."
    ] = "amazon/chronos-2"

    def _checkpoint(self) -> checkpoints.Checkpoint:
        return checkpoints.find_published(self.model)


@bench.hookimpl
def bench_models() -> list[bench.ModelSpec]:
    published = bench.ModelSpec(
        "chronos",
        Chronos,
        source="chronos-forecasting; Ansari et al. (2024), arXiv:2403.07815",
        requires=("chronos",),
        min_history=_FEWEST_ROWS,
        cost=20,
        cached=False,  # a hub name or a folder may come to hold other weights
        pretrained_until=checkpoints.PUBLISHED_BY,
    )
    unknown = replace(
        published,
        name="chronos_any",
        factory=AnyChronos,
        in_all=False,
        pretrained_until=date.today(),
    )
    return [published, unknown]
