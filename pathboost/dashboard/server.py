"""Server startup and shutdown, and the middleware that stores the workspace id in a cookie."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import Response
from streamlit.web import cli

import pathboost
from pathboost.dashboard import identity
from pathboost.dashboard.compilation import COMPILATION_POOL
from pathboost.dashboard.jobs import JOB_QUEUE, describe_error
from pathboost.dashboard.widgets import show_error
from pathboost.locations import APP_ROOT
from pathboost.precompilation.startup import is_precompiled

LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
_COOKIE_MAX_AGE_SECONDS = 400 * 24 * 3600  # The maximum that browsers allow. Every page load renews it.


def run_server(
    model_path: Path | None, port: int | None, host: str, workspace_root: Path | None, open_browser: bool
) -> None:
    """Run the dashboard in this process until it is interrupted."""
    if workspace_root is not None:
        os.environ[identity.ROOT_VARIABLE] = str(workspace_root.resolve())
    if model_path is not None:
        pathboost.load_model(model_path)  # Raises for a corrupt file at startup, instead of in every session.
        os.environ[identity.MODEL_VARIABLE] = str(model_path.resolve())
    cli.main(build_streamlit_arguments(port, host, open_browser), prog_name="streamlit")


def build_streamlit_arguments(port: int | None, host: str, open_browser: bool) -> list[str]:
    """Return Streamlit's command-line arguments. Its other settings are in .streamlit/config.toml."""
    options = {"server.address": host, "browser.gatherUsageStats": "false"}
    if port is not None:
        options["server.port"] = str(port)
    if not open_browser:
        options["server.headless"] = "true"
    if host not in LOOPBACK_HOSTS:
        # Without `browser.serverAddress`, Streamlit asks an external service for this host's public IP address.
        options["browser.serverAddress"] = "localhost" if host in ("0.0.0.0", "::") else host
        options["server.allowedHosts"] = "*"
    return ["run", str(APP_ROOT / "app.py"), *(f"--{name}={value}" for name, value in options.items())]


async def _set_workspace_cookie(request: Request, call_next: RequestResponseEndpoint) -> Response:
    """Renew the workspace cookie on every HTML response, with a new id if the request had no valid one."""
    response = await call_next(request)
    if "text/html" in request.headers.get("accept", ""):
        cookie = request.cookies.get(identity.WORKSPACE_COOKIE, "")
        workspace_id = cookie if identity.is_valid_id(cookie) else identity.generate_id()
        response.set_cookie(
            identity.WORKSPACE_COOKIE, workspace_id, max_age=_COOKIE_MAX_AGE_SECONDS, httponly=True
        )
    return response


MIDDLEWARE = [Middleware(BaseHTTPMiddleware, dispatch=_set_workspace_cookie)]


def handle_script_error(error: Exception) -> bool:
    """Show a message for an uncaught exception. Returning True keeps the traceback off the page, but in the log."""
    show_error(describe_error(error))
    return True


@asynccontextmanager
async def run_background_work(_: object) -> AsyncIterator[None]:
    """Compile the kernels from startup. At shutdown, stop all jobs, so that each saves its partial model."""
    with COMPILATION_POOL:
        if not is_precompiled():
            COMPILATION_POOL.start_workers()
        yield
        JOB_QUEUE.close()
