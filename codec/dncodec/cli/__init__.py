"""The `dncodec` command.

Each subcommand is the click command that bears the name of its module. `--help` imports all of those
modules, so they import numpy and anything heavier inside their functions.
"""

import sys
from functools import partial
from importlib import import_module
from typing import Any

import click

from dncodec.cli.console import showing_log
from dncodec.cli.exits import one_line_errors, run_as_process
from dncodec.extras import matplotlib_outside_home
from dncodec.startup import dedicate_process

COMMANDS = ("encode", "decode", "info", "verify", "compare", "bench", "train", "analyze", "render")


class Program(click.Group):
    """Loads a subcommand when it is asked for. Calling it takes over the process; `.main()` does not."""

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        if sys.argv[1:2] in (["encode"], ["decode"], ["verify"]):
            dedicate_process()
        run_as_process(partial(self.main, *args, **kwargs))

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with one_line_errors():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with one_line_errors(), showing_log():
            return super().invoke(ctx)


@click.group("dncodec", cls=Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="dncodec")
@click.pass_context
def main(context: click.Context) -> None:
    """Compress images to .dnc files and back."""
    if context.invoked_subcommand in ("bench", "train", "analyze"):
        context.with_resource(matplotlib_outside_home())
