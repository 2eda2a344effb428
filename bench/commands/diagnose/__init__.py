"""A first look at a series, and at how a model fits it: `bench diagnose`."""
