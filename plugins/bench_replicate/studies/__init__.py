"""A module for each study, with `measure` for its numbers and `describe` for its page."""
