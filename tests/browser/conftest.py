"""Fixtures for a dashboard server and Chromium. A traceback, console error or external request fails the test."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.profiles import Profile
from tests.browser.serving import ACTION_TIMEOUT_SECONDS, Server
from tests.browser.steps import get_query_param
from tests.browser.throttled_cli import PAUSE_FILE_NAME
from tests.compilation import compile_kernels

expect.set_options(timeout=ACTION_TIMEOUT_SECONDS * 1000)


def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.browser)
            # A browser's timing is not reproducible. Each rerun is listed in the summary, to be investigated.
            item.add_marker(pytest.mark.flaky(reruns=1))


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    compile_kernels()
    test_server = Server(tmp_path_factory.mktemp("server"))
    yield test_server
    test_server.kill()


@pytest.fixture
def start_server(tmp_path):
    """Start a server for this test only: `start_server(*arguments, **environment)`."""
    compile_kernels()
    servers = []

    def launch_server(*arguments, **environment):
        servers.append(Server(tmp_path, *arguments, **environment))
        return servers[-1]

    yield launch_server
    for test_server in servers:
        test_server.kill()
        assert "Traceback" not in test_server.read_log(), test_server.read_log()


@pytest.fixture
def new_page(browser, start_server):
    """Open a page in a new browser profile, with cookies of its own. Keywords go to `new_context`.

    It depends on `start_server` so that pages close before servers do. Otherwise they would log connection errors.
    """
    profiles = []

    def open_page(**options):
        profiles.append(Profile(browser, **options))
        return profiles[-1].page

    yield open_page
    errors = [error for profile in profiles for error in profile.pop_errors()]
    for profile in profiles:
        profile.context.close()
    assert not errors


@pytest.fixture(scope="session")
def shared_profile(browser, server):
    profile = Profile(browser)
    yield profile
    profile.context.close()


@pytest.fixture
def page(shared_profile, server):
    """A page for the shared server, with an empty workspace. Tests share its tab, which loads faster than a new one."""
    log_offset = len(server.read_log())
    yield shared_profile.page
    errors = shared_profile.pop_errors()
    shared_profile.reset(server)
    assert not errors
    logged = server.read_log()[log_offset:]
    assert "Traceback" not in logged, logged


@pytest.fixture
def pause_jobs():
    """`pause_jobs(server, page)` blocks the jobs of the page's workspace until they are stopped or the test ends.

    It returns the path of a file whose deletion resumes them earlier.
    """
    paths = []

    def create_pause_file(server, page):
        paths.append(server.root / get_query_param(page, "w") / PAUSE_FILE_NAME)
        paths[-1].touch()
        return paths[-1]

    yield create_pause_file
    for path in paths:
        path.unlink(missing_ok=True)


@pytest.fixture(scope="session")
def trained_workspace(tmp_path_factory, example):
    """A workspace that holds the example and one run trained on it with the defaults."""
    from pathboost.dashboard.workspace import DatasetRecord, RunRecord, Workspace
    from pathboost.molecules.example import EXAMPLE_TARGET, EXAMPLE_UNIT
    from pathboost.study.plan import Plan
    from pathboost.study.run import train

    workspace = Workspace(tmp_path_factory.mktemp("trained"))
    dataset_record = DatasetRecord(name="Example", target=EXAMPLE_TARGET, unit=EXAMPLE_UNIT)
    workspace.save_dataset(dataset_record, example)
    plan = Plan(EXAMPLE_TARGET, EXAMPLE_UNIT)
    workspace.save_run(
        RunRecord(name="Example run", plan=plan, dataset_id=dataset_record.id), train(example, plan)
    )
    return workspace


@pytest.fixture
def example_url(server, trained_workspace):
    """`example_url("molecules", molecule=3)` is a URL in this test's own copy of `trained_workspace`."""
    workspace_id = server.copy_workspace(trained_workspace).id
    return lambda page="", **parameters: server.build_url(page, w=workspace_id, **parameters)
