"""`pathboost app`: start the dashboard."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo


def launch_dashboard(
    model: Annotated[
        Path | None, Argument(help="A saved model to open.", exists=True, dir_okay=False)
    ] = None,
    port: Annotated[
        int | None, Option(min=1, max=65535, help="By default, the first free port from 8501.")
    ] = None,
    host: Annotated[
        str, Option(help="The address to listen on. Any other than the default lets other computers in.")
    ] = "127.0.0.1",
    workspace: Annotated[
        Path | None, Option(file_okay=False, help="The folder that keeps data sets and runs.")
    ] = None,
    browser: Annotated[bool, Option(help="Open the dashboard in a browser.")] = True,
) -> None:
    """Open the dashboard."""
    from pathboost.dashboard.server import LOOPBACK_HOSTS, run_server

    if host not in LOOPBACK_HOSTS:
        echo(
            f"Listening on {host}: anyone who can reach this computer can upload files and train models, "
            "with no login and no encryption. See docs/deployment.md.",
            err=True,
        )
    run_server(model, port, host, workspace, browser)
