"""A run as a page: the verdict, the tables and the figures."""
