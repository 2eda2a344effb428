"""From a name, a file or a DataFrame to checked series."""
