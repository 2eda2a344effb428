"""From what the user typed to models that workers can build."""
