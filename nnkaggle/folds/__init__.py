"""Splitting the rows, and fitting a model for each split."""
