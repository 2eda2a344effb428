"""What every ARIMA model does once the library has fitted it."""
