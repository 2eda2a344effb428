from pathlib import Path

import pytest

import bench
from bench.registry.calls import split_calls
from bench.registry.model_selection import collect_models, select_models, select_one
from bench.registry.plugins import Registry
from faulty_plugin import Dice, Last
from support import by_model, member, prices, registry


def labels(models, known=None):
    return [
        entry.label
        for entry in select_models(
            ["naive", *collect_models(models)[0]], (known or registry()).models
        )
    ]


def test_labels_are_the_calls_as_typed_with_naive_first_and_no_repeats():
    typed = "drift, arima(order=(5,1,0)),\n residual(sarima, lstm), naive, drift,"
    assert labels(typed) == ["naive", "drift", "arima(order=(5,1,0))", "residual(sarima, lstm)"]


def test_all_holds_every_model_that_needs_no_argument_but_the_exhaustive_search():
    left_out = {spec.name for spec in registry().models} - set(labels("all"))
    parts = {"residual", "ensemble", "boosted", "tuned", "log", "boxcox", "from_members"}
    baselines = {"historical_mean", "share_of_rises"}
    by_name = {"statsforecast", "neuralforecast", "darts"}
    assert left_out - {"chronos_any"} == parts | by_name | {"grid_sarima", *baselines}
    assert labels("all, drift()")[-1] == "drift()"


def test_spellings_of_one_call_share_an_identity():
    def identities(*calls):
        return {member(call).identity() for call in calls}

    assert len(identities("arima", "arima()", "arima((3,1,2))", "arima(order=[3, 1, 2])")) == 1
    assert len(identities("arima_lstm", "residual(arima, lstm(window=60))")) == 1
    assert len(identities("arima_lstm", "arima_lstm(corrector=lstm(hidden=8))", "sarima_lstm")) == 3


def test_a_member_builds_a_new_model_each_time_and_takes_overrides():
    factory = member("lstm(hidden=8, window=10)")
    assert factory() is not factory()
    assert (factory(hidden=4).hidden, factory(hidden=4).window, factory().hidden) == (4, 10, 8)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("arimma", "Did you mean 'arima'"),
        ("LSTM", "Did you mean 'lstm'"),
        ("lstm(hiden=3)", "Did you mean 'hidden'"),
        ("lstm(window=0)", "window=0 is not valid"),
        ("lstm(dropout=1.5)", "less than 1"),
        ("lstm(steps=2.5)", "valid integer"),
        ("lstm(steps=1, steps=2)", "twice"),
        ("arima(order=(1,1))", "too few items"),
        ("arima(order=(-1,1,1))", "greater than or equal to 0"),
        ("residual(arima)", "missing a required argument: 'corrector'"),
        ("residual(arima, 'lstm')", "corrector='lstm' is not valid"),
        ("arima_lstm(arima)", "by name"),
        ("arima lstm", "Separate names or calls with commas"),
        ("arima(order=(1,1,1)", "Cannot read"),
        ("drift] + [naive", "Cannot read"),
        ("'drift'", "Cannot read"),
        ("", "at least one model"),
        ("residual(naive, " * 30 + "naive" + ")" * 30, "nested"),
        ("drift," * 20_000, "longer than"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_call_is_refused_with_its_cause(text, message):
    with pytest.raises(bench.InputError, match=message):
        labels(text)


@pytest.mark.parametrize(
    "text", ["open('made', 'w')", "window_mean(open('made', 'w').write('1'))", "window_mean(1+1)"]
)
def test_calls_are_never_evaluated(text):
    with pytest.raises(bench.InputError):
        labels(text)
    assert not Path("made").exists()


def test_text_inside_a_call_keeps_its_commas_and_spaces():
    assert split_calls("a(x='1,  2'), b") == ["a(x='1,  2')", "b"]


def test_when_a_library_is_missing_then_all_skips_the_model_and_naming_it_is_an_error():
    known = Registry([bench.ModelSpec("needy", Last, requires=("not_there.models",))])
    (entry,) = [entry for entry in select_models(["all"], known.models) if entry.member is None]
    assert (entry.label, "needs not_there" in entry.absence) == ("needy", True)
    with pytest.raises(bench.InputError, match="needs not_there, which is not installed"):
        labels("needy", known)


def test_a_model_with_too_little_history_is_skipped_unbuilt():
    run = bench.run(bench.ModelSpec("hungry", lambda: 1 / 0, min_history=500), prices())
    assert "needs at least 500 rows and has 80" in by_model(run).loc["hungry", "detail"]
    assert run.ok


def test_an_object_serves_as_a_model_and_is_left_unfitted():
    model = Dice()
    assert bench.run([model], prices()).scores["status"].tolist() == ["ok", "ok"]
    assert not hasattr(model, "offset")


def test_when_one_model_is_needed_then_an_object_gets_a_label_a_factory_and_a_registry():
    label, factory, known = select_one(Last(), (), "An audit")
    assert (label, type(factory())) == ("Last", Last)
    assert known.models["Last"] is factory.spec


@pytest.mark.parametrize("models", ["all", "drift, theta", [Last(), Last()]])
def test_when_one_model_is_needed_then_several_are_refused(models):
    with pytest.raises(bench.InputError, match="An audit takes one model"):
        select_one(models, (), "An audit")


def test_objects_of_one_class_are_numbered_and_a_dict_gives_labels():
    assert collect_models([Dice(4), Dice(8)])[0] == ["Dice", "Dice_2"]
    run = bench.run({"short": "window_mean(2)", "mine": Last()}, prices())
    assert set(run.forecasts["model"]) == {"naive", "short", "mine"}


def test_an_annotation_that_cannot_be_evaluated_is_no_obstacle():
    class Outdated(Last):
        def __init__(self, k: "bench.gone" = 1):
            pass

    assert "outdated" in labels(
        "all, outdated(k=2)", Registry([bench.ModelSpec("outdated", Outdated)])
    )
