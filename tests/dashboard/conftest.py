from importlib.resources import files

import pytest
from streamlit.testing.v1 import AppTest

from pathboost.dashboard.identity import ROOT_VARIABLE, generate_id
from pathboost.dashboard.navigation import get_page_script
from pathboost.dashboard.workspace import Workspace


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.setenv(ROOT_VARIABLE, str(tmp_path / "root"))
    return Workspace(tmp_path / "root" / generate_id())


@pytest.fixture
def open_page(workspace):
    """`open_page(page, **widgets)` runs a page on `workspace` without a browser, and fails if it raises."""

    def run_page(page, **widgets):
        app = AppTest.from_file(str(files("pathboost") / "dashboard" / "shell.py"), default_timeout=240)
        app.query_params["w"] = workspace.id
        app.switch_page(str(get_page_script(page)))
        assert not app.run().exception
        for key, value in widgets.items():
            app.session_state[key] = value
            assert not app.run().exception
        return app

    return run_page
