"""The tune command."""

import click

COMMANDS: list[click.Command] = []
