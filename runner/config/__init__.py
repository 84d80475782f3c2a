"""From YAML files and overrides to validated jobs. Nothing here imports torch."""
