"""Starts the dashboard server and Chromium, for the browser tests and the page benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from pathboost.dashboard.identity import generate_id
from pathboost.dashboard.workspace import Workspace

TIMEOUT_SECONDS = int(os.environ.get("PATHBOOST_TEST_TIMEOUT", 240))  # for a server start or a job
JOB_TIMEOUT_MS = 1000 * TIMEOUT_SECONDS
ACTION_TIMEOUT_SECONDS = TIMEOUT_SECONDS // 4  # for a user action and the script run that it triggers
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# In a short session, optimizing JavaScript and collecting garbage early cost more CPU time than they save.
_LOW_CPU_FLAG = "--js-flags=--no-opt --no-maglev --no-flush-bytecode --min-semi-space-size=32"


def launch_chromium(playwright, *, saves_cpu=False):
    """Launch the Chromium on the PATH, or else Playwright's own. Return None if neither is installed.

    `saves_cpu` prefers the headless shell, which has no browser UI, and adds `_LOW_CPU_FLAG`.
    """
    names = ["chromium-headless-shell"] * saves_cpu + ["chromium", "chromium-browser"]
    path = next(filter(None, map(shutil.which, names)), playwright.chromium.executable_path)
    flags = CHROMIUM_FLAGS + [_LOW_CPU_FLAG] * saves_cpu
    return playwright.chromium.launch(executable_path=path, args=flags) if Path(path).exists() else None


class Server:
    """`pathboost app` in a subprocess, on a free loopback port."""

    def __init__(self, directory, *arguments, **environment):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.root = directory / "workspaces"
        self.log_path = directory / "server.log"
        self.arguments = arguments
        self.environment = environment
        self.start()

    def start(self):
        options = ["--no-browser", "--port", str(self.port), "--workspace", str(self.root), *self.arguments]
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                [sys.executable, Path(__file__).with_name("throttled_cli.py"), "app", *options],
                cwd=self.log_path.parent,
                env=os.environ | self.environment,
                stdout=log,
                stderr=log,
            )
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not self._is_healthy():
            assert self.process.poll() is None and time.monotonic() < deadline, self.read_log()
            time.sleep(0.1)

    def _is_healthy(self):
        try:
            with build_opener(ProxyHandler({})).open(f"{self.url}/_stcore/health", timeout=5):
                return True
        except OSError:
            return False

    def read_log(self):
        return self.log_path.read_text(encoding="utf-8", errors="replace")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def copy_workspace(self, workspace):
        """Return a copy of `workspace` that this server serves under a new id."""
        copy = Workspace(self.root / generate_id())
        shutil.copytree(workspace.path, copy.path)
        return copy

    def build_url(self, page="", **parameters):
        """Return the URL of `page`, the name of a script in pages/, with these query `parameters`."""
        return f"{self.url}/{'' if page == 'data' else page}?{urlencode(parameters)}"
