"""What plugins register: models, datasets, metrics and commands."""
