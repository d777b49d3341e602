"""One YAML file per card."""
