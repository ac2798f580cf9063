"""The server under faults: a kill, a full disk and concurrent users."""

import signal
import sys
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from pathboost.dashboard.identity import generate_id
from pathboost.dashboard.workspace import DatasetRecord, RunRecord, Workspace
from tests.browser.serving import JOB_TIMEOUT_MS, TIMEOUT_SECONDS
from tests.browser.steps import (
    get_button,
    get_metric,
    navigate_to,
    start_slow_training,
    wait_for_job_result,
    wait_for_live_step,
    wait_for_training,
)


@pytest.mark.skipif(sys.platform == "win32", reason="sends Ctrl+C as a POSIX signal")
def test_a_killed_server_keeps_saved_runs_and_an_interrupted_one_saves_the_partial_model(
    new_page, start_server, trained_workspace
):
    server = start_server()
    workspace = server.copy_workspace(trained_workspace)
    page = new_page()
    page.goto(server.build_url("train", w=workspace.id))
    start_slow_training(page)
    page.close()
    server.kill()

    server.start()
    page = new_page()
    page.goto(server.build_url("train", w=workspace.id))
    expect(page.get_by_role("alert").first).to_contain_text("did not finish")
    expect(page.get_by_role("heading", name="Example run")).to_be_visible()
    get_button(page, "Train it again").click()
    wait_for_live_step(page)
    page.close()
    server.process.send_signal(signal.SIGINT)
    server.process.wait(timeout=TIMEOUT_SECONDS)

    records = workspace.list_records(RunRecord)
    assert [record.is_finished for record in records] == [True, True]
    assert workspace.load_run(records[0]).model.stopped_


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files with prlimit")
def test_a_full_disk_is_reported_and_the_model_can_be_saved_later(new_page, start_server, trained_workspace):
    import resource

    def set_file_size_limit(size):
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    server = start_server()
    workspace = server.copy_workspace(trained_workspace)
    page = new_page()
    page.goto(server.build_url("train", w=workspace.id))
    start_slow_training(page)
    set_file_size_limit(4096)
    get_button(page, "Stop").click()
    expect(page.get_by_role("alert").first).to_contain_text("trained, but not saved", timeout=JOB_TIMEOUT_MS)
    expect(page.get_by_role("heading", name="Example run")).to_be_visible()
    set_file_size_limit(resource.RLIM_INFINITY)
    get_button(page, "Try saving again").click()
    wait_for_job_result(page.get_by_text("Stopped early"))
    assert [record.is_finished for record in workspace.list_records(RunRecord)] == [True, True]


def test_ten_browsers_train_concurrently_in_isolation(new_page, start_server, example):
    # Under this layer, concurrent calls of a `parallel=True` kernel would abort the server.
    server = start_server(NUMBA_THREADING_LAYER="workqueue")
    workspaces = [Workspace(server.root / generate_id()) for _ in range(10)]
    record = DatasetRecord(
        name="", target="gap", plan_defaults={"split": "random", "parameters": {"max_terms": 30}}
    )
    pages = []
    for index, workspace in enumerate(workspaces):
        data = example.subset(slice(100 * index, 100 * index + 100))
        workspace.save_dataset(replace(record, name=f"Set {index}", unit=f"unit{index}"), data)
        pages.append(new_page(viewport={"width": 900, "height": 600}))
        pages[-1].goto(server.build_url("train", w=workspace.id), wait_until="commit")
    for page in pages:
        expect(get_button(page, "Train")).to_be_enabled(timeout=JOB_TIMEOUT_MS)
    for page in pages:
        get_button(page, "Train").dispatch_event("click")
    for index, (workspace, page) in enumerate(zip(workspaces, pages, strict=True)):
        wait_for_training(page)
        expect(get_metric(page, "MAE")).to_contain_text(f"unit{index}")
        (record,) = workspace.list_records(RunRecord)
        names = [molecule.name for molecule in example.molecules[100 * index : 100 * index + 100]]
        assert workspace.load_run(record).predictions["name"].tolist() == names
    navigate_to(pages[0], "Performance")
