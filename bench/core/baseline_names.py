"""The models that every board compares with."""

NAIVE = "naive"
MEAN = "historical_mean"
