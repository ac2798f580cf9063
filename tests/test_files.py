import subprocess
import sys

import pytest

from pathboost.files import write_atomically


def test_a_saved_file_has_the_permissions_of_any_new_file(tmp_path):
    (tmp_path / "plain").touch()
    with write_atomically(tmp_path / "saved") as file:
        file.write(b"content")
    assert (tmp_path / "saved").read_bytes() == b"content"
    assert (tmp_path / "saved").stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_a_failed_save_keeps_the_old_content(tmp_path):
    (tmp_path / "saved").write_bytes(b"old")
    with pytest.raises(RuntimeError), write_atomically(tmp_path / "saved") as file:
        file.write(b"new")
        raise RuntimeError
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_killed_save_leaves_no_file(tmp_path):
    code = (
        "import sys; from pathboost.files import write_atomically\n"
        "with write_atomically(sys.argv[1]) as file: file.write(b'x'); print(flush=True); input()"
    )
    command = [sys.executable, "-c", code, tmp_path / "saved"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        process.kill()
    assert not list(tmp_path.iterdir())
