"""`python -m nnkaggle`."""

from nnkaggle.cli import run

run()
