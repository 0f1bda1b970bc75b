"""Accuracy and speed beside other tools. docs/speed.md gives the method and the figures."""
