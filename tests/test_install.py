"""The wheel as a user gets it: in a fresh environment, far from the checkout."""

import csv
import os
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.browser import serving

pytestmark = pytest.mark.install
CHECKOUT = Path(__file__).resolve().parents[1]


def run_command(*command, directory, **environment):
    process = subprocess.run(
        list(map(str, command)),
        cwd=directory,
        env=os.environ | {"PYTHONPATH": ""} | environment,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    return process


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    directory = tmp_path_factory.mktemp("install")
    run_command(
        sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", directory, directory=CHECKOUT
    )
    venv.create(directory / "env")
    paths = sysconfig.get_paths("venv", {"base": directory / "env", "platbase": directory / "env"})
    python = Path(paths["scripts"], "python")
    (wheel,) = directory.glob("*.whl")
    pip = [sys.executable, "-m", "pip", "--python", python]
    run_command(*pip, "install", "--no-deps", "--no-index", "--no-compile", wheel, directory=directory)
    # A folder that is named in a .pth file is not searched for more of them, so the checkout stays out.
    Path(paths["purelib"], "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    package = Path(paths["purelib"], "pathboost")
    return SimpleNamespace(python=python, command=Path(paths["scripts"], "pathboost"), package=package)


def test_the_checkout_is_not_importable(installed, tmp_path):
    code = "import sys, pathboost; print(pathboost.__file__, *sys.path, sep='\\n')"
    found, *searched = map(
        Path, run_command(installed.python, "-c", code, directory=tmp_path).stdout.splitlines()
    )
    assert found.parent.samefile(installed.package) and CHECKOUT not in searched


def test_fit_and_predict_run_without_a_writable_cache_directory(installed, tmp_path):
    # Replace each cache directory with a file, because permissions do not restrict root.
    for module in [*installed.package.rglob("__init__.py")]:
        cache = module.with_name("__pycache__")
        if cache.is_dir():
            cache.rename(module.with_name("unused"))
        cache.touch()
    (tmp_path / "home").touch()
    blocked = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "home"))
    settings = blocked | {"TMPDIR": str(tmp_path), "NUMBA_CACHE_DIR": "", "directory": tmp_path}
    settings["NUMBA_OPT"] = "0"  # each command compiles its kernels, which is faster without optimization
    rows = [f"{'C' * size}[{metal}]Cl,{size + len(metal)}" for size in range(1, 7) for metal in ("Pt", "W")]
    (tmp_path / "data.csv").write_text("\n".join(["smiles,gap", *rows]))

    fit = installed.command, "fit", "data.csv", "--target", "gap", "--recipe", "classic"
    assert "Compiling" in run_command(*fit, **settings).stderr
    output = run_command(installed.command, "predict", "model.pathboost", "data.csv", **settings).stdout
    predictions = [float(row["prediction"]) for row in csv.DictReader(output.splitlines())]
    assert len(predictions) == len(rows) and predictions[0] < predictions[-1]


@pytest.fixture(scope="module")
def server(installed, tmp_path_factory):
    with patch.object(serving, "sys", SimpleNamespace(executable=installed.python)):
        started = serving.Server(tmp_path_factory.mktemp("installed-server"), PYTHONPATH="")
    yield started
    started.kill()


def test_the_app_answers(server):
    with build_opener(ProxyHandler({})).open(server.build_url("train")) as response:
        assert b'id="root"' in response.read()


@pytest.mark.browser
def test_the_app_draws_a_page(server, browser):
    with browser.new_page() as page:
        page.goto(server.build_url("train"))
        page.get_by_role("link", name="Go to Data").wait_for(timeout=serving.JOB_TIMEOUT_MS)
        assert not page.get_by_test_id("stException").count()
