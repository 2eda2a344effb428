"""The libraries' own backtests of sp500's last 1,000 origins: python peers.py JOB OUT.npy"""

import sys

import numpy as np
import pandas as pd
from arch.data import sp500

CLOSES = sp500.load()["Adj Close"].to_numpy()
WINDOWS = {"n_windows": 1000, "step_size": 1, "refit": 250}


def long_table(y):
    return pd.DataFrame({"unique_id": 0, "ds": np.arange(len(y)), "y": y})


def statsforecast(horizon, **orders):
    from statsforecast import StatsForecast
    from statsforecast.models import ARIMA

    forecaster = StatsForecast([ARIMA(**orders)], freq=1)
    table = forecaster.cross_validation(h=horizon, df=long_table(CLOSES - CLOSES[0]), **WINDOWS)
    return table["ARIMA"].to_numpy() + CLOSES[0]


def lstm():
    from neuralforecast import NeuralForecast
    from neuralforecast.losses.pytorch import MSE
    from neuralforecast.models import LSTM

    returns = np.diff(np.log(CLOSES))
    mean, deviation = returns[:-1000].mean(), returns[:-1000].std()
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
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    table = NeuralForecast([net], freq=1).cross_validation(
        long_table((returns - mean) / deviation), **WINDOWS
    )
    return CLOSES[-1001:-1] * np.exp(table["LSTM"].to_numpy() * deviation + mean)


JOBS = {
    "arima": lambda: statsforecast(1, order=(3, 1, 2)),
    "sarima": lambda: statsforecast(5, order=(0, 1, 1), seasonal_order=(0, 1, 1), season_length=12),
    "lstm": lstm,
}

if __name__ == "__main__":
    np.save(sys.argv[2], JOBS[sys.argv[1]]())
