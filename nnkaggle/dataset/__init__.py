"""A competition's files, and the one reader of tables."""
