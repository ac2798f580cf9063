"""The autoescaping Jinja environment, and the third-party scripts that are inlined into HTML pages."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from pathboost.locations import ASSETS

TEMPLATES = Environment(loader=PackageLoader("pathboost.plots"), autoescape=True, undefined=StrictUndefined)


@cache
def read_vendored_script(file_name: str) -> str:
    """Return the source of the script `file_name` in assets/vendor."""
    return (ASSETS / "vendor" / file_name).read_text(encoding="utf-8")
