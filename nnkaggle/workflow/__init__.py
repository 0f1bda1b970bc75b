"""The commands as plain functions: the Python API. Nothing here prints."""
