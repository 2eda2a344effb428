"""What plugins register: models, datasets, metrics, tasks and commands."""
