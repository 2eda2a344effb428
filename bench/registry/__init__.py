"""Finds the plugins, and turns a typed model call into a factory."""
