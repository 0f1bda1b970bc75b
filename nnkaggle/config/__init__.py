"""The typed config: its schema, and reading and writing it as YAML."""
