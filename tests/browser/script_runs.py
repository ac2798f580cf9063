"""Synchronizes Playwright with Streamlit's script runs.

A script run replaces elements and closes open lists, and a new action interrupts it. So on a page that was passed to
`synchronize_page`, each locator action and each `expect` first waits for the run that the previous action triggered.
"""

import json
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ClientState_pb2 import ClientState
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg, ForwardMsgMetadata

from tests.browser.serving import JOB_TIMEOUT_MS

_PENDING_SELECTOR = 'html[data-script-pending] [data-testid="stApp"]'
_RUN_FIELD = ForwardMsgMetadata.DESCRIPTOR.fields_by_name["run"]
_PROTOCOL = {
    "rerunScript": BackMsg.RERUN_SCRIPT_FIELD_NUMBER,
    "isAutoRerun": ClientState.IS_AUTO_RERUN_FIELD_NUMBER,
    "newSession": ForwardMsg.NEW_SESSION_FIELD_NUMBER,
    "metadata": ForwardMsg.METADATA_FIELD_NUMBER,
    "run": _RUN_FIELD.number,
    "fragmentIds": _RUN_FIELD.message_type.fields_by_name["fragment_ids"].number,
    "scriptFinished": ForwardMsg.SCRIPT_FINISHED_FIELD_NUMBER,
    "finalStatuses": [ForwardMsg.FINISHED_SUCCESSFULLY, ForwardMsg.FINISHED_FRAGMENT_RUN_SUCCESSFULLY],
}
_TRACKER_SOURCE = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")


def synchronize_page(page):
    """Make `page` wait for pending script runs. Call it before the first navigation."""
    page.add_init_script(f"({_TRACKER_SOURCE})({json.dumps(_PROTOCOL)})")
    page.add_locator_handler(
        page.locator(_PENDING_SELECTOR), lambda: _wait_until_not_pending(page), no_wait_after=True
    )


def locate_exceptions(page):
    return page.get_by_test_id("stException").or_(page.get_by_text("PathBoost failed unexpectedly"))


def wait_for_script_run(page):
    """Wait until the page's script has finished, and fail if it raised.

    It is needed before a call that does not wait by itself, such as `page.mouse`, `page.url` or `bounding_box`.
    """
    expect(page.get_by_role("heading", level=1).or_(locate_exceptions(page)).first).to_be_visible()
    _wait_until_not_pending(page)
    assert not locate_exceptions(page).all_inner_texts()


@contextmanager
def delay_rerun_requests(page):
    """Let the poll of a job overtake the request of the block's last user action, as it can in a busy browser.

    Streamlit sends that request from a timer without a delay. Both are sent before the answer to the poll arrives.
    """
    page.evaluate("""() => {
        const original = { setTimeout, send: WebSocket.prototype.send };
        const requests = [];
        window.setTimeout = (handler, delay, ...rest) =>
            original.setTimeout.call(window, handler, delay === 0 ? 600 : delay, ...rest);
        WebSocket.prototype.send = function (bytes) {
            requests.push(original.send.bind(this, bytes.slice()));
        };
        window.releaseRequests = async () => {
            await new Promise((resolve) => setTimeout(resolve, 0));
            window.setTimeout = original.setTimeout;
            for (const send of requests.splice(0)) {
                send();
                await new Promise((resolve) => setTimeout(resolve, 100));
            }
            WebSocket.prototype.send = original.send;
        };
    }""")
    yield
    page.evaluate("releaseRequests()")


def _wait_until_not_pending(page):
    script = "selector => !document.querySelector(selector)"
    page.wait_for_function(script, arg=_PENDING_SELECTOR, polling=20, timeout=JOB_TIMEOUT_MS)
