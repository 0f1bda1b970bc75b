"""What a config leaves open, worked out from the files."""
