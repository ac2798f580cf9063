"""Atomic file writes, and the exceptions that reading a corrupt archive raises."""

import lzma
import os
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from compression import zstd
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

# One changed byte in a zip can select any decompressor. That of bz2 raises OSError, and zipfile raises
# RuntimeError for a password or an unknown method.
ARCHIVE_ERRORS = (
    OSError,
    EOFError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
    tarfile.TarError,
)


@contextmanager
def write_atomically(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a temporary file whose content replaces `path` when the block exits without an exception.

    The block writes to a file that the operating system deletes if the process dies. Only the final copy has a
    name. It is created in the directory of `path`, so that it gets that directory's default permissions.
    """
    directory = Path(path).parent
    with tempfile.TemporaryFile(dir=directory) as buffer:
        yield buffer
        buffer.seek(0)
        copy_path = directory / f".saving-{uuid4().hex}"
        try:
            with copy_path.open("xb") as file:
                shutil.copyfileobj(buffer, file)
                file.flush()
                os.fsync(file.fileno())
            copy_path.replace(path)
        finally:
            copy_path.unlink(missing_ok=True)
