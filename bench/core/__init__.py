"""What every layer shares: the model contract, plugin specs, settings and errors."""
