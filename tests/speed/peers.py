"""The libraries' own backtests: python peers.py JOB DATA ORIGINS EVERY OUT.parquet

DATA is `sp500` or a panel's file. With EVERY above 1 the peer does an evenly spaced sample of the
origins. It prints the seconds of its loop, without its start-up.
"""

import sys
import time
from contextlib import contextmanager
from functools import partial

import numpy as np
import pandas as pd

COLUMNS = {"Ticker": "unique_id", "Date": "date", "Adj. Close": "y"}


@contextmanager
def loop():
    started = time.perf_counter()
    yield
    print("loop seconds", time.perf_counter() - started)


def read(data):
    """`unique_id`, `date`, `y`, and as `ds` the positions that the libraries need."""
    if data == "sp500":
        from arch.data import sp500

        closes = sp500.load()["Adj Close"]
        table = pd.DataFrame({"unique_id": "sp500", "date": closes.index, "y": closes.to_numpy()})
    else:
        table = pd.read_csv(data, usecols=list(COLUMNS), parse_dates=["Date"])
        table = table.rename(columns=COLUMNS)
        # Only for these are the last origins of each series the panel's last origins.
        rows = table.groupby("unique_id").size()
        table = table[table["unique_id"].isin(rows.index[rows == rows.max()])]
        table = table.sort_values(["unique_id", "date"])
    return table.assign(ds=table.groupby("unique_id").cumcount())


def statsforecast(name, table, origins, every, *, refit, horizon=1, **parameters):
    from statsforecast import StatsForecast, models

    series = table["unique_id"].nunique()
    # The library's likelihood stage stalls on a differenced series that starts far from zero.
    shifts = table.groupby("unique_id")["y"].first() * ("ARIMA" in name)
    shifted = table[["unique_id", "ds"]].assign(y=table["y"] - table["unique_id"].map(shifts))
    model = getattr(models, name)(alias="y_hat", **parameters)
    forecaster = StatsForecast([model], freq=1, n_jobs=min(series, 2))
    with loop():
        given = forecaster.cross_validation(
            h=horizon, df=shifted, n_windows=origins // every, step_size=every, refit=refit
        )
    return given.assign(y_hat=given["y_hat"] + given["unique_id"].map(shifts))


def darts_arima(table, origins, every):
    from darts import TimeSeries
    from darts.models import ARIMA

    series = TimeSeries.from_values(table["y"].to_numpy())
    first = len(table) - 1 - (origins // every - 1) * every
    with loop():
        given = ARIMA(p=3, d=1, q=2).historical_forecasts(series, start=first, stride=every)
    ds = np.asarray(given.time_index)
    return pd.DataFrame(
        {"unique_id": "sp500", "ds": ds, "cutoff": ds - 1, "y_hat": given.values()[:, 0]}
    )


def neuralforecast_lstm(table, origins, every):
    from neuralforecast import NeuralForecast
    from neuralforecast.losses.pytorch import MSE
    from neuralforecast.models import LSTM

    closes = table["y"].to_numpy()
    returns = np.diff(np.log(closes))
    mean, deviation = returns[:-origins].mean(), returns[:-origins].std()
    net = LSTM(
        h=1,
        input_size=60,
        encoder_hidden_size=32,
        encoder_n_layers=1,
        decoder_layers=1,
        loss=MSE(),
        scaler_type="identity",
        max_steps=300,
        learning_rate=0.005,
        windows_batch_size=64,
        accelerator="cpu",
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    standard = table[["unique_id", "ds"]][1:].assign(y=(returns - mean) / deviation)
    with loop():
        given = NeuralForecast([net], freq=1).cross_validation(
            standard, n_windows=origins, step_size=1, refit=63, use_init_models=True
        )
    return given.assign(y_hat=closes[given["cutoff"]] * np.exp(given["LSTM"] * deviation + mean))


SARIMA = {"order": (0, 1, 1), "seasonal_order": (0, 1, 1), "season_length": 12}
JOBS = {
    "statsforecast:arima": partial(statsforecast, "ARIMA", refit=True, order=(3, 1, 2)),
    "darts:arima": darts_arima,
    "statsforecast:sarima": partial(statsforecast, "ARIMA", refit=250, horizon=5, **SARIMA),
    "statsforecast:auto_arima": partial(statsforecast, "AutoARIMA", refit=21),
    "neuralforecast:lstm": neuralforecast_lstm,
    "statsforecast:ar5": partial(statsforecast, "ARIMA", refit=False, order=(5, 1, 0)),
    "statsforecast:auto_ets": partial(statsforecast, "AutoETS", refit=False, season_length=5),
}


def main(job, data, origins, every, out):
    table = read(data)
    given = JOBS[job](table, int(origins), int(every))
    given = given.assign(step=given["ds"] - given["cutoff"])[["unique_id", "ds", "step", "y_hat"]]
    given.merge(table).drop(columns=["ds", "y"]).rename(columns={"date": "ds"}).to_parquet(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
