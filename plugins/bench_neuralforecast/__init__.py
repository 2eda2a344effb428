"""Recurrent nets, trained by neuralforecast."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import bench


@dataclass(kw_only=True)
class Recurrent(bench.Net, bench.Learner):
    """Learns one step ahead, and is fed its own forecasts for the later ones.

    Trained for `h` steps at once, the library's nets forecast step 1 from a state that has not
    read the last `h - 1` rows.
    """

    library_class: ClassVar[str]

    hidden: Annotated[bench.Count, "Units in each layer."] = 32
    layers: Annotated[bench.Count, "Stacked recurrent layers."] = 1

    def train(self, encoded: bench.Floats, task: bench.Task) -> None:
        from bench_neuralforecast.engine import train

        self._trained = train(self, encoded, task.seed)

    def extend(self, recent: bench.Floats, horizon: int) -> bench.Floats:
        from bench_neuralforecast.engine import extend

        return extend(self._trained, recent, horizon)


class Lstm(Recurrent):
    """A long short-term memory net on a window of returns."""

    library_class = "LSTM"


class Rnn(Recurrent):
    """A plain recurrent (Elman) net on a window of returns."""

    library_class = "RNN"


@bench.hookimpl
def bench_models() -> list[bench.ModelSpec]:
    requires = ("torch", "neuralforecast")
    return [
        bench.ModelSpec(name, net, requires=requires, min_history=32, random=True, cost=3)
        for name, net in (("lstm", Lstm), ("rnn", Rnn))
    ]
