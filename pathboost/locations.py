"""Paths of the dashboard scripts and assets, in a checkout or in an installed wheel."""

from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).resolve().parent

APP_ROOT = (
    _PACKAGE_DIRECTORY / "_app" if (_PACKAGE_DIRECTORY / "_app").is_dir() else _PACKAGE_DIRECTORY.parent
)
ASSETS = APP_ROOT / "assets"
