import os
from pathlib import Path

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from tests.browser.serving import launch_chromium
from tests.compilation import compile_kernels

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")

# Each server or command under test would otherwise compile kernels that it does not call.
os.environ["PATHBOOST_COMPILE_WORKERS"] = "0"
# OpenMP threads that spin while they wait would take the cores from the other test processes.
os.environ["OMP_WAIT_POLICY"] = "passive"

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def pytest_sessionstart(session):
    """Compile the kernels before a run of the whole suite starts its workers."""
    config = session.config
    is_whole_suite = config.args_source is not pytest.Config.ArgsSource.ARGS and not config.option.keyword
    if is_whole_suite and not config.option.collectonly and not hasattr(config, "workerinput"):
        compile_kernels()


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets beside the checkout."""
    if not SHARED_DATA.is_dir():
        pytest.skip(f"the public data sets are not in {SHARED_DATA}")
    return SHARED_DATA


@pytest.fixture(scope="session")
def example():
    from pathboost import load_example

    return load_example()


@pytest.fixture(scope="session")
def tmphoto(shared_data):
    from pathboost import read_dataset

    return read_dataset(shared_data / "tmphoto/structures.zip", shared_data / "tmphoto/properties.csv")


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        chromium = launch_chromium(playwright, saves_cpu=True)
        if chromium is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
        yield chromium
        chromium.close()
