"""Forecasts and updates an ARIMA model from the coefficients that statsforecast has fitted."""
