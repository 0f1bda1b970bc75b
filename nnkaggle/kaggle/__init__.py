"""Talking to Kaggle, and keeping what was fetched from it and sent to it."""
