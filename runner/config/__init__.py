"""From YAML files and overrides to a validated config. Nothing here imports torch."""
