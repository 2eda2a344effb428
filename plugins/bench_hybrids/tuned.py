"""A model whose parameters are searched anew at each fit."""

import math
from typing import Annotated, Any, Literal

import bench
from bench_hybrids.composite import Composite, Origins, Part, with_arguments
from bench_hybrids.search import Candidate, Dimension, search
from bench_hybrids.validation import Tail, Validation


class Tuned(Composite):
    """A model with the parameters that did best on a validation tail of the training data."""

    def __init__(
        self,
        model: Annotated[bench.Member, "The model to tune."],
        *,
        trials: Annotated[bench.Count, "Most candidates fitted."] = 20,
        search: Annotated[
            Literal["tpe", "evolution"], "Optuna's 'tpe' sampler, or differential 'evolution'."
        ] = "tpe",
        validation: Validation = 0.2,
        **space: Annotated[
            Any,
            "The model's parameters, each with choices, [16, 32], or a range: (8, 64) or "
            "(0.001, 0.1, 'log').",
        ],
    ) -> None:
        if not space:
            raise bench.InputError(
                "tuned needs a parameter to search, as in tuned(lstm, hidden=[16, 32, 64])."
            )
        self.model, self.trials, self.search, self.validation = model, trials, search, validation
        self._space = [Dimension.read(name, given) for name, given in space.items()]
        first = {each.name: each.probes()[0] for each in self._space}
        for each in self._space:
            for value in each.probes():
                # Checks names and values against the signature, and builds nothing.
                with_arguments(model, **first | {each.name: value}).identity()

    def fit(self, history: bench.History, task: bench.Task) -> None:
        tail = Tail(history, task, self.validation)
        declined: list[bench.Decline] = []
        judged_by: set[str] = set()

        def loss(candidate: Candidate) -> float:
            try:
                parts = tail.trial(self._part(candidate)).parts()
            except bench.Decline as reason:
                declined.append(reason)
                return math.inf
            judged_by.add(next(iter(parts)))
            if len(judged_by) > 1:
                kinds = " and others ".join(sorted(judged_by))
                raise bench.Decline(
                    f"some candidates give {kinds}, so their losses cannot be compared"
                )
            return float(tail.losses(parts).mean())

        self._losses = search(self._space, loss, self.search, self.trials, task.seed)
        if len(declined) == len(self._losses):
            raise bench.Decline(f"no candidate applies; {declined[0]}")
        self._best = min(self._losses, key=self._losses.__getitem__)
        self._parts = [self._part(self._best).fit(history, task)]

    def _arguments(self, candidate: Candidate) -> dict[str, Any]:
        pairs = zip(self._space, candidate, strict=True)
        return {each.name: each.value(number) for each, number in pairs}

    def _part(self, candidate: Candidate) -> Part:
        """All candidates get one seed, so that they differ only by their parameters."""
        return Part(with_arguments(self.model, **self._arguments(candidate)))

    def _forecast(
        self, history: bench.History, origins: Origins, task: bench.Task
    ) -> bench.Forecast:
        return origins.ask(self._parts[0], history, task)

    def _choices(self) -> dict[str, str | float]:
        return {name: _shown(value) for name, value in self._arguments(self._best).items()}

    def _own_details(self) -> bench.Details:
        ranked = sorted(self._losses, key=self._losses.__getitem__)
        tried = [self._arguments(candidate) for candidate in ranked]
        table = {name: [_shown(arguments[name]) for arguments in tried] for name in tried[0]}
        table["validation loss"] = [self._losses[candidate] for candidate in ranked]
        return bench.Details(tables={"candidates tuned": table})


def _shown(value: Any) -> str | float:
    return value if type(value) in (str, int, float) else _typed(value)


def _typed(value: Any) -> str:
    """The value as it would be typed in a call."""
    if not isinstance(value, bench.Member):
        return repr(value)
    named = (f"{name}={_typed(given)}" for name, given in value.kwargs.items())
    arguments = ", ".join([*map(_typed, value.args), *named])
    return f"{value}({arguments})" if arguments else str(value)
