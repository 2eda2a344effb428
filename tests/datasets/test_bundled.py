from importlib import import_module

import numpy as np
import pytest

import bench
from support import dataset


@pytest.mark.parametrize(
    ("name", "column", "kind"),
    [
        ("sp500", "Adj Close", "price"),
        ("nasdaq", "Adj Close", "price"),
        ("vix", "vix", "level"),
        ("wti", "DCOILWTICO", "price"),
    ],
)
def test_a_bundled_series_is_what_arch_loads(name, column, kind):
    theirs = import_module(f"arch.data.{name}").load()[column].dropna()
    data = dataset(name)
    assert np.allclose(data.series[0].y, theirs, rtol=1e-15)
    assert list(data.series[0].dates) == list(theirs.index)
    assert data.kind == kind


def test_another_target_has_its_own_kind_and_the_close_as_a_covariate():
    data = dataset("sp500", target="Volume")
    assert (data.target, data.kind) == ("volume", None)
    assert "close" in data.series[0].covariates


@pytest.mark.parametrize(("name", "expected"), [("random_walk", 0), ("ar1", 0.3), ("ar1:5", 0.3)])
def test_synthetic_returns_have_the_stated_autocorrelation(name, expected):
    returns = np.diff(np.log(dataset(name).series[0].y))
    assert len(returns) == 4999
    assert np.corrcoef(returns[1:], returns[:-1])[0, 1] == pytest.approx(expected, abs=0.04)


def test_a_synthetic_series_is_fixed_by_its_seed():
    first, again, other = (dataset(name).series[0].y for name in ("ar1", "ar1:0", "ar1:1"))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    with pytest.raises(bench.InputError, match="a seed must follow"):
        dataset("ar1:x")
