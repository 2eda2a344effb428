import pytest
from hypothesis import given, settings, strategies as st

import bench
from support import dataset, prices, write

WHOLE = prices(60)


def stacked(*parts):
    texts = (part if isinstance(part, str) else part.to_csv(index=False) for part in parts)
    return write("prices.csv", "".join(texts))


@pytest.mark.parametrize(
    ("parts", "sign"),
    [
        ((WHOLE, prices(60, 1)), "has rows that differ"),
        (("AAPL\n", WHOLE[:30], "\nMSFT\n", WHOLE[30:]), "line 34 .* another series, 'MSFT'"),
        ((WHOLE[:30], "Ticker: LOW\n", WHOLE[30:]), "another series, 'Ticker: LOW'"),
    ],
)
def test_when_series_are_stacked_without_names_then_the_file_is_refused(parts, sign):
    with pytest.raises(bench.InputError, match=f"{sign}.*--series-column"):
        dataset(stacked(*parts))


def test_when_the_user_says_that_it_is_one_series_then_it_is_read():
    file = stacked(WHOLE[:20], "MSFT\n", WHOLE[40:])
    assert len(dataset(file, series_column="none").series[0].y) == 40


def test_when_a_second_stock_continues_the_dates_then_the_step_is_reported_as_a_jump():
    data = dataset(stacked(WHOLE[:30], WHOLE[30:].eval("close = 3 * close")))
    assert list(data.flaws["ds"]) == [WHOLE["ds"][30]]


@settings(max_examples=20)
@given(st.integers(0, 99), st.integers(5, 55), st.integers(0, 3), st.booleans())
def test_when_pages_of_one_series_repeat_the_header_then_they_are_joined(seed, cut, shared, back):
    whole = prices(60, seed)
    first, second = [whole[: cut + shared], whole[cut:]][:: -1 if back else 1]
    (series,) = dataset(stacked(first, "Page 2\n", second)).series
    assert list(series.y) == list(whole["close"])


def test_when_stacked_series_have_names_then_they_are_a_panel():
    parts = WHOLE[:30].assign(ticker="A"), prices(60, 1)[40:].assign(ticker="B")
    assert [len(series.y) for series in dataset(stacked(*parts)).series] == [30, 20]
