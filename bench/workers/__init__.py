"""Runs work in other processes or on a Dask cluster, and caches the results."""
