"""The root directory of all workspaces, and the random ids of workspaces and their records."""

import os
import re
import secrets
from pathlib import Path

import platformdirs

WORKSPACE_COOKIE = "pathboost_workspace"
# Environment variables that pass the options of `pathboost app` to the page scripts.
ROOT_VARIABLE = "PATHBOOST_WORKSPACE"
MODEL_VARIABLE = "PATHBOOST_MODEL"
# The id is a workspace's only access control, so it must be too long to guess.
_WORKSPACE_ID_DIGITS = 32


def get_workspace_root() -> Path:
    """Return the directory that contains one workspace per browser."""
    root = os.environ.get(ROOT_VARIABLE)
    return Path(root) if root else platformdirs.user_data_path("pathboost", appauthor=False)


def generate_id(digit_count: int = _WORKSPACE_ID_DIGITS) -> str:
    """Return `digit_count` random hexadecimal digits."""
    return secrets.token_hex(digit_count // 2)


def is_valid_id(value: object) -> bool:
    """Return whether `value`, from a URL or a cookie, is a workspace id and so safe as a directory name."""
    return isinstance(value, str) and re.fullmatch(f"[0-9a-f]{{{_WORKSPACE_ID_DIGITS}}}", value) is not None
