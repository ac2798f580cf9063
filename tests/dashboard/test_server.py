import subprocess
import sys
import tomllib

from pathboost.dashboard.server import build_streamlit_arguments
from pathboost.locations import APP_ROOT


def run_python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)


def test_help_imports_no_slow_library():
    result = run_python("-X", "importtime", "-m", "pathboost.cli", "--help")
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported and not imported & {"numpy", "numba", "pandas", "rdkit", "streamlit"}


def test_a_corrupt_model_exits_with_a_message(tmp_path):
    (tmp_path / "bad.pathboost").write_text("not a model")
    result = run_python("-m", "pathboost.cli", "app", str(tmp_path / "bad.pathboost"), "--no-browser")
    assert result.returncode == 1 and "bad.pathboost" in result.stderr and "Traceback" not in result.stderr


def test_the_server_defaults_to_loopback_without_telemetry():
    config = tomllib.loads((APP_ROOT / ".streamlit" / "config.toml").read_text(encoding="utf-8"))
    assert config["server"]["address"] == "127.0.0.1" and not config["browser"]["gatherUsageStats"]
    arguments = build_streamlit_arguments(None, "127.0.0.1", open_browser=True)
    assert arguments[2:] == ["--server.address=127.0.0.1", "--browser.gatherUsageStats=false"]


def test_a_public_server_allows_any_host_name_and_skips_the_ip_lookup():
    arguments = build_streamlit_arguments(8000, "0.0.0.0", open_browser=False)
    assert {"--server.allowedHosts=*", "--browser.serverAddress=localhost"} <= set(arguments)
