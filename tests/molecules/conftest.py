import pytest

from pathboost import read_dataset


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes text or bytes to a file under `tmp_path`, and returns its path."""

    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture
def read_content(write_file):
    """Return a function that writes `content` to a file called `name`, and calls `read_dataset` on it."""
    return lambda name, content, **options: read_dataset(write_file(name, content), **options)
