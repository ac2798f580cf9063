"""The tmQM loader, tested against a local HTTP server."""

import gzip
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from pathboost import InputError
from pathboost.molecules.tmqm import FILES, load_tmqm
from tests.molecules.samples import format_xyz, list_formulas, make_tetrahalide

METALS = ("Ti", "V", "Zr")
FRAMES = [
    format_xyz(make_tetrahalide(metal), f"CSD_code = A{metal} | q = 0 | S = 0 | MND = 4") for metal in METALS
]
TABLE = "CSD_code;HL_Gap;SMILES\nAZr;0.3;\nATi;0.1;Cl[Ti](Cl)(Cl)Cl\nAV;0.2;C(\n"
RELEASE = dict(
    zip(FILES, [*(gzip.compress(frame.encode()) for frame in FRAMES), TABLE.encode()], strict=True)
)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        fault = self.server.fault
        content = RELEASE[self.path[1:]]
        self.server.request_count += 1
        if fault != "no response":
            self.send_response(404 if fault == "not found" else 200)
            self.send_header("Content-Type", "text/html" if fault == "captive portal" else "text/plain")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[:10] if fault == "truncated body" else content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.fault = None
        server.request_count = 0
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_downloads_once(server, tmp_path):
    fractions = []
    data = load_tmqm(lambda fraction, _: fractions.append(fraction), url=server.url, cache_directory=tmp_path)
    assert list_formulas(data) == ["Cl4Zr", "Cl4Ti", "Cl4V"]
    assert data.table["HL_Gap"].tolist() == [0.3, 0.1, 0.2]
    assert fractions == sorted(fractions)
    assert len(load_tmqm(url=server.url, cache_directory=tmp_path)) == 3
    assert server.request_count == len(FILES)


@pytest.mark.parametrize("fault", ["no response", "not found", "truncated body", "captive portal"])
def test_failed_download_gives_instructions_and_caches_nothing(server, tmp_path, fault):
    server.fault = fault
    with pytest.raises(InputError, match=r"could not be downloaded.*tmQM_y\.csv.*another computer") as caught:
        load_tmqm(url=server.url, cache_directory=tmp_path)
    assert str(tmp_path) in str(caught.value)
    assert not list(tmp_path.iterdir())


def test_download_can_be_stopped(server, tmp_path):
    with pytest.raises(InputError, match="stopped"):
        load_tmqm(lambda *_: True, url=server.url, cache_directory=tmp_path)
