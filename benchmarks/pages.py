"""How long the dashboard takes to answer, in a real browser, with a data set and a trained run loaded.

    python -m benchmarks.pages TARGET FILE... [--soak CLICKS]

Each time runs from the click until the page's script has ended and the browser has drawn the result. The
reference is the same click to a page with nothing to show, which is Streamlit's own cost on this machine.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median

import psutil
from playwright.sync_api import Page, sync_playwright

from pathboost import read_dataset
from pathboost.dashboard.identity import generate_id
from pathboost.dashboard.navigation import PAGES
from pathboost.dashboard.workspace import DatasetRecord, RunRecord, Workspace
from pathboost.study.plan import Plan
from pathboost.study.run import train
from tests.browser.serving import TIMEOUT_SECONDS, Server, launch_chromium

REPEATS = 3
# Resolves once the script has started and then ended, and the browser is idle again.
RESPONSE_TIMER_SCRIPT = """() => { window.answered = new Promise((resolve) => {
    const app = document.querySelector('[data-testid="stApp"]');
    const observer = new MutationObserver(() => {
        if (app.dataset.testScriptState !== "notRunning") return;
        observer.disconnect();
        requestAnimationFrame(() => requestIdleCallback(() => resolve(performance.now() - window.clicked)));
    });
    observer.observe(app, { attributeFilter: ["data-test-script-state"] });
    document.addEventListener("pointerdown", () => (window.clicked = performance.now()), true);
}) }"""


def time_click(page: Page, click: Callable[[], None]) -> float:
    page.evaluate(RESPONSE_TIMER_SCRIPT)
    click()
    return page.evaluate("window.answered") / 1000


def time_page_visit(page: Page, title: str) -> float:
    return time_click(page, page.get_by_test_id("stSidebar").get_by_role("link", name=title).click)


def open_page(page: Page, url: str) -> None:
    page.goto(url)
    page.get_by_role("link", name="Go to Data").or_(page.get_by_role("tab", name="Runs")).wait_for()
    page.locator('[data-test-script-state="notRunning"]').wait_for()


def populate_workspace(workspace: Workspace, target: str, files: list[str]) -> str:
    """Fill the workspace, and return the commonest metal."""
    data = read_dataset(*files)
    record = DatasetRecord(name="Benchmark", target=target)
    plan = Plan(target)
    workspace.save_dataset(record, data)
    started = time.perf_counter()
    run = train(data, plan)
    workspace.save_run(RunRecord(name="Benchmark", plan=plan, dataset_id=record.id), run)
    print(f"{len(data):,} molecules, trained and saved in {time.perf_counter() - started:.1f} s\n")
    return run.predictions["metal"].mode()[0]


def time_interactions(page: Page, server: Server, workspace: Workspace, metal: str) -> None:
    open_page(page, server.build_url("performance"))
    empty = median(time_page_visit(page, title) for title in ("Molecules", "Performance") * REPEATS)
    print("| Click | First time / s | Again / s | Again ÷ empty page |\n| --- | --- | --- | --- |")
    print(f"| An empty page | | {empty:.2f} | 1.0 |")

    def print_times(name: str, times: list[float]) -> None:
        repeat_seconds = median(times[1:])
        print(
            f"| {name} | {times[0]:.2f} | {repeat_seconds:.2f} | {repeat_seconds / empty:.1f} |", flush=True
        )

    open_page(page, server.build_url("train", w=workspace.id))
    rounds = [[time_page_visit(page, entry.title) for entry in PAGES.values()] for _ in range(REPEATS + 1)]
    for entry, times in zip(PAGES.values(), zip(*rounds, strict=True), strict=True):
        print_times(f"Open {entry.title}", list(times))
    for title in ("Data", "Path importance"):
        time_page_visit(page, title)
        pick = partial(time_click, page, page.get_by_role("button", name=metal, exact=True).click)
        print_times(f"{title}: pick {metal}", [pick() for _ in range(2 * REPEATS + 2)][::2])
    time_page_visit(page, "Performance")
    parts = [page.get_by_role("radio", name=f"{part} molecules") for part in ("Training", "Test")]
    print_times(
        "Performance: training rows", [time_click(page, part.click) for part in parts * (REPEATS + 1)][::2]
    )
    cards = page.locator(".st-key-holders .picture")
    times = []
    for index in range(REPEATS + 1):
        time_page_visit(page, "Path importance")
        times.append(time_click(page, cards.nth(index).click))
    print_times("Open a new molecule", times)


def run_soak_test(page: Page, server: Server, clicks: int) -> None:
    """Cycle through the pages and print the server memory. An hour of work is about 600 clicks."""
    print("\n| Clicks | Server memory / MiB |\n| --- | --- |")
    for click, entry in zip(range(clicks + 1), cycle(PAGES.values())):
        if click % max(clicks // 6, 1) == 0:
            print(
                f"| {click} | {psutil.Process(server.process.pid).memory_info().rss / 2**20:.0f} |",
                flush=True,
            )
        time_page_visit(page, entry.title)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target")
    parser.add_argument("files", nargs="+")
    parser.add_argument("--soak", type=int, default=0, metavar="CLICKS")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        server = Server(Path(directory))
        try:
            workspace = Workspace(server.root / generate_id())
            metal = populate_workspace(workspace, options.target, options.files)
            page = launch_chromium(playwright).new_page(viewport={"width": 1440, "height": 1000})
            page.set_default_timeout(TIMEOUT_SECONDS * 1000)
            time_interactions(page, server, workspace, metal)
            if options.soak:
                run_soak_test(page, server, options.soak)
        finally:
            server.kill()


if __name__ == "__main__":
    main()
