"""The download, submit and runs command."""

import click

COMMANDS: list[click.Command] = []
