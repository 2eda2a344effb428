"""Pieces that models share, so that each exists once."""
