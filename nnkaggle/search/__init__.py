"""Searching for better settings, and confirming that they are better."""
