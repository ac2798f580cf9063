"""A browser profile with one page, which records console errors and external requests."""

from urllib.parse import urlsplit

from tests.browser.script_runs import locate_exceptions, synchronize_page
from tests.browser.serving import ACTION_TIMEOUT_SECONDS

_VIEWPORT = {"width": 1440, "height": 1000}
# Chromium renders in software, so fewer device pixels and no animations save much of its CPU time.
_DEVICE_SCALE_FACTOR = 0.5
_DISABLE_ANIMATIONS_SCRIPT = """{
    const sheet = new CSSStyleSheet();
    sheet.replaceSync("*, ::before, ::after { animation: none !important; transition: none !important }");
    document.adoptedStyleSheets.push(sheet);
}"""


class Profile:
    """A browser context with cookies of its own. `options` go to `new_context`."""

    def __init__(self, browser, **options):
        self._errors = []
        defaults = {"viewport": _VIEWPORT, "device_scale_factor": _DEVICE_SCALE_FACTOR}
        self.context = browser.new_context(**defaults | options)
        self.context.set_default_timeout(ACTION_TIMEOUT_SECONDS * 1000)
        self.context.add_init_script(_DISABLE_ANIMATIONS_SCRIPT)
        self.context.on("request", self._check_request)
        self.page = self.context.new_page()
        self.page.on("console", self._check_console_message)
        self.page.on("pageerror", lambda error: self._errors.append(f"script error: {error}"))
        synchronize_page(self.page)

    def pop_errors(self):
        """Return the errors since the last call, and the exceptions that the page shows."""
        shown = [] if self.page.is_closed() else locate_exceptions(self.page).all_inner_texts()
        errors, self._errors = self._errors + shown, []
        return errors

    def reset(self, server):
        """End the page's session with `server`, and restore the state of a new profile except for its caches."""
        for other_page in set(self.context.pages) - {self.page}:
            other_page.close()
        # A document of the same origin keeps the renderer process, and with it the compiled JavaScript.
        self.page.goto(f"{server.url}/_stcore/health")
        self.page.evaluate("localStorage.clear(); sessionStorage.clear()")
        self.context.clear_cookies()
        self.page.set_viewport_size(_VIEWPORT)
        self.page.emulate_media(color_scheme="light")
        self.page.mouse.move(0, 0)
        self._errors.clear()

    def _check_request(self, request):
        url = urlsplit(request.url)
        if url.scheme in ("http", "https") and url.hostname != "127.0.0.1":
            self._errors.append(f"external request: {request.url}")

    def _check_console_message(self, message):
        # On a deep link, Streamlit first looks for its endpoints under the page's own path, and gets a 404.
        is_probe = message.location["url"].endswith(("/_stcore/health", "/_stcore/host-config"))
        if message.type == "error" and not is_probe:
            self._errors.append(f"console: {message.text}")
