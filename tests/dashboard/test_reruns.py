"""A rerun of a page repeats no expensive work and leaks no memory."""

import gc
import shutil
import weakref
from pathlib import Path

import pytest

from pathboost.dashboard.workspace import Workspace
from pathboost.molecules.dataset import Dataset

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures" / "workspace-v1"


@pytest.fixture(params=["data", "train", "performance"])
def app(request, workspace, open_page):
    shutil.copytree(FIXTURE_DIRECTORY, workspace.path)
    app = open_page(request.param)
    assert not app.error and app.title[0].value == request.param.capitalize()
    return app


def test_a_rerun_neither_reads_the_data_again_nor_writes(app, monkeypatch):
    def fail_if_called(*_, **__):
        raise AssertionError("called again on a rerun")

    for owner, name in ((Workspace, "load_dataset"), (Workspace, "write_record"), (Dataset, "with_target")):
        monkeypatch.setattr(owner, name, fail_if_called)
    assert not app.run().exception


def test_reruns_do_not_leak_objects(app):
    def count_objects_after(rerun_count):
        for _ in range(rerun_count):
            app.run()
        gc.collect()
        # Python drops dead weak references in batches, so their number rises and falls.
        # `isinstance` would raise ReferenceError for a dead `weakref.proxy`.
        return sum(not issubclass(type(item), weakref.ref) for item in gc.get_objects())

    initial_count = count_objects_after(5)
    assert count_objects_after(20) - initial_count < 200
