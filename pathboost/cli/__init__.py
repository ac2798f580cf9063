"""The `pathboost` command. Each subcommand imports what it needs when it runs, so `--help` is instant."""

import io
import signal
import sys
from typing import Annotated

import typer

from pathboost import __version__
from pathboost.cli.app import launch_dashboard
from pathboost.cli.cluster import cluster
from pathboost.cli.console import EXIT_INVALID_INPUT, print_diagnostic
from pathboost.cli.design import design
from pathboost.cli.explain import explain
from pathboost.cli.fit import fit
from pathboost.cli.inspect import inspect
from pathboost.cli.predict import predict
from pathboost.cli.report import report
from pathboost.cli.simulate import simulate
from pathboost.exceptions import InputError, PositionalJoinRequiredError

# Not named `app`, which would shadow the module of the `app` subcommand.
commands = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
commands.command("app")(launch_dashboard)
commands.command("inspect")(inspect)
commands.command("fit")(fit)
commands.command("predict")(predict)
commands.command("explain")(explain)
commands.command("design")(design)
commands.command("report")(report)
commands.command("cluster")(cluster)
commands.command("simulate")(simulate)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        typer.echo(f"pathboost {__version__}")
        raise typer.Exit


@commands.callback()
def _parse_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Learn a molecular property from labelled paths, and see exactly why."""


def main() -> None:
    """Run the command. An InputError or OSError is printed as one message, without a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every Windows code page has Å and η
    # Unwind the stack on SIGTERM, so that no partial output is left behind.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        commands(prog_name="pathboost")
    except (InputError, OSError) as error:
        hint = " To agree, add --join-by-position." if isinstance(error, PositionalJoinRequiredError) else ""
        print_diagnostic(f"Error: {error}{hint}")
        sys.exit(EXIT_INVALID_INPUT)
