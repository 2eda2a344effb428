"""Two calls that differ anywhere never share a key.

A call is drawn as a recipe of plain tuples, so that whether two differ is known apart from bench.
"""

from decimal import Decimal
from functools import cache, partial

import numpy as np
import pandas as pd
from hypothesis import given, settings, strategies as st

import bench
from bench.core.settings import make_settings
from bench.registry.model_selection import Entry
from bench.workers.work import Work
from faulty_plugin import Dice, Last
from support import member, plan, prices, registry


class Opaque:
    """Its repr says nothing of its state."""

    def __init__(self, state):
        self.state = state

    def __repr__(self):
        return "Opaque()"


def long_array(middle, dtype=float):
    values = np.zeros(2000, dtype)
    values[1000] = middle
    return values


# All differ, though many are equal or print alike.
VALUES = [
    *(1, True, 1.0, "1", b"1", 1 + 0j, Decimal(1), np.float32(1), np.int64(1)),
    *(0.0, -0.0, 0.3, 0.1 + 0.2, float("nan"), None, "None", "a", "a, a", "'a'"),
    *(long_array(0), long_array(1), long_array(0, int), long_array(0).reshape(2, -1)),
    *(np.array([0.3]), np.array([0.3 + 1e-12]), pd.Series(long_array(0)), pd.Series(long_array(1))),
    *(Last, Dice, np.sin, np.cos, lambda x: x + 1, lambda x: x + 2),
]
HOLDERS = {
    "list": list,
    "tuple": tuple,
    "dict": lambda items: dict(enumerate(items)),
    "object": Opaque,
    "partial": lambda items: partial(Dice, *items),
    "closure": lambda items: lambda: items,
    "default": lambda items: lambda held=items: held,
}
CHOICES = {
    "value": range(len(VALUES)),
    "holder": [*HOLDERS],
    "name": ["one", "other"],
    "pool": ["series", "group", "all"],
    "takes_weights": [False, True],
    "keywords": ["", "a", "b", "ab", "ba"],  # the order of a search space steers the search
}


def choice(kind):
    return st.tuples(st.just(kind), st.sampled_from(CHOICES[kind]))


def calls(values):
    choices = map(choice, ("name", "pool", "takes_weights", "keywords"))
    return st.tuples(st.just("call"), *choices, values, values, values)


def holders(values):
    return st.tuples(st.just("holder of"), choice("holder"), values, values)


RECIPES = calls(
    st.recursive(choice("value"), lambda each: calls(each) | holders(each), max_leaves=5)
)


def built(recipe):
    match recipe:
        case "value", number:
            return VALUES[number]
        case "holder of", (_, holder), *items:
            return HOLDERS[holder](list(map(built, items)))
    (name, pool, takes_weights, keywords) = (chosen for _, chosen in recipe[1:5])
    state, *arguments = map(built, recipe[5:])
    spec = bench.ModelSpec(name, partial(Dice, state), cached=True, takes_weights=takes_weights)
    return bench.Member(spec, tuple(arguments), dict.fromkeys(keywords, 1), pool)


def variants(recipe):
    """Every recipe that differs from this one in a single choice, at any depth."""
    if recipe[0] in CHOICES:
        yield from ((recipe[0], other) for other in CHOICES[recipe[0]] if other != recipe[1])
        return
    for place, part in enumerate(recipe[1:], 1):
        yield from ((*recipe[:place], other, *recipe[place + 1 :]) for other in variants(part))


@cache
def work(**options):
    return Work([], plan(prices(30)), make_settings(options), registry(), None)


def key_of(call, **options):
    (result,) = Work([Entry("m", call)], work().plan, work().settings, registry(), None).results
    assert not work(**options)._code(call).doubt
    (key,) = work(**options)._keys(result, [0])
    return key


@settings(max_examples=25)
@given(RECIPES)
def test_when_calls_differ_anywhere_then_so_do_their_keys(recipe):
    recipes = [recipe, *variants(recipe)]
    keys = [key_of(built(each)) for each in recipes]
    assert len(set(keys)) == len(recipes)
    assert key_of(built(recipe)) == keys[0]


def test_when_typed_calls_differ_then_so_do_their_keys():
    typed = [
        "from_members(lstm, index='IX')",
        "from_members(lstm(pool='series'), index='IX')",
        "from_members(lstm, index='IX', pool='group')",
        "from_members(arima_lstm, index='IX')",
        "from_members(arima_lstm(corrector=lstm(pool='series')), index='IX')",
        "from_members(sarima_lstm, index='IX')",
        "tuned(lstm, hidden=[8, 16], window=[10, 20])",
        "tuned(lstm, window=[10, 20], hidden=[8, 16])",
        "tuned(lstm, window=(10, 20), hidden=[8, 16])",
    ]
    assert len({key_of(member(call)) for call in typed}) == len(typed)


def test_when_the_task_differs_then_so_does_the_key():
    assert key_of(member("drift"), task="direction") != key_of(member("drift"))


def test_when_a_call_is_only_spelt_differently_then_its_key_is_the_same():
    assert key_of(member("arima_lstm")) == key_of(member("residual(base=arima(), corrector=lstm)"))
