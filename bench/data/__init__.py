"""Turns a name, a file or a DataFrame into checked series. `loading.py` lists the steps."""
