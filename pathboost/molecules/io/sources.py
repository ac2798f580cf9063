"""Expansion of paths, directories and archives into a flat list of readable files.

Archive members are never extracted under their own names, which rules out path traversal.
"""

import bz2
import gzip
import io
import lzma
import os
import re
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from compression import zstd
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

from ftfy import guess_bytes

from pathboost.exceptions import InputError, LimitError
from pathboost.files import ARCHIVE_ERRORS
from pathboost.molecules.diagnostics import Problem, ProblemKind, format_list
from pathboost.molecules.io import limits

_BLOCK_SIZE = 1 << 20
_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}
COMPRESSED_SUFFIXES = tuple(_DECOMPRESSORS)
_IGNORED_FILE = re.compile(
    r"(^|/)(__MACOSX/|\.[^./]|~\$)|(^|/)(readme|licen[cs]e|thumbs\.db|desktop\.ini)[^/]*$", re.I
)


@dataclass
class TextDecoder:
    """Decodes the text files of one input, and records those that are not UTF-8."""

    encoding: str | None = None  # None detects each file's encoding
    legacy_encoding: str | None = None  # replaces the detected encoding of a file that is not Unicode
    files_by_encoding: dict[str, list[str]] = field(default_factory=dict)

    def decode_sample(self, sample: bytes, file_name: str) -> tuple[str, str]:
        """Return the text of `sample` and the name of its encoding."""
        if self.encoding:
            return sample.decode(self.encoding, "replace" if b"\0" in sample else "strict"), self.encoding
        # Statistical detectors misread a table whose only non-ASCII text is "°C" or "Å".
        text, encoding = guess_bytes(sample)
        if self.legacy_encoding and not encoding.startswith("utf"):
            encoding = self.legacy_encoding
            text = sample.decode(encoding)
        if not encoding.startswith("utf-8"):
            self.files_by_encoding.setdefault(encoding.removeprefix("sloppy-"), []).append(file_name)
        return text, encoding

    def pop_warnings(self) -> list[Problem]:
        """Return one warning for each encoding that was detected since the last call."""
        warnings = []
        for encoding, files in self.files_by_encoding.items():
            cause = f"the text is not UTF-8, and was read as {encoding}"
            if encoding != "utf-16":  # identified by its byte-order mark
                cause += "; if names or signs look wrong, set the encoding, such as cp932, gbk or cp1251"
            file_names = format_list(list(dict.fromkeys(files)))
            warnings.append(Problem("warning", cause, file_names, kind=ProblemKind.ENCODING))
        self.files_by_encoding = {}
        return warnings


@dataclass(frozen=True)
class Source:
    """One file, on disk or in an archive."""

    name: str  # for messages: "structures.zip/a.xyz"
    stem: str
    suffix: str  # lowercase, after removing a compression suffix: ".xyz"
    opener: Callable[[], Any]  # returns a context manager for the decompressed binary stream
    count_unpacked_bytes: Callable[[int], None]  # raises LimitError once the total exceeds MAX_UNPACKED_BYTES
    decoder: TextDecoder = field(default_factory=TextDecoder)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the decompressed binary stream. Read errors are raised as `InputError`."""
        with _convert_archive_errors(), self.opener() as stream:
            yield stream

    def iter_blocks(self) -> Iterator[bytes]:
        """Yield the content in blocks, extended to the next line end unless they contain NUL (UTF-16)."""
        with self.open() as stream:
            while block := stream.read(_BLOCK_SIZE):
                if b"\0" not in block:
                    block += stream.readline(_BLOCK_SIZE)
                self.count_unpacked_bytes(len(block))
                yield block

    def copy_to_temporary_file(self) -> IO[bytes]:
        """Return a seekable copy of the content in an anonymous temporary file."""
        with ExitStack() as on_failure:
            copy = on_failure.enter_context(tempfile.SpooledTemporaryFile(16 * _BLOCK_SIZE))
            for block in self.iter_blocks():
                copy.write(block)
            on_failure.pop_all()
        copy.seek(0)
        return copy

    def iter_lines(self) -> Iterator[str]:
        """Iterate over the decoded lines, including line terminators, in constant memory."""
        return chain.from_iterable(self._iter_line_groups())

    def _iter_line_groups(self) -> Iterator[Iterable[str]]:
        """Check the size limits and detect the encoding in a first pass, then yield iterables of lines."""
        sample = b""
        size = line_length = 0
        for block in self.iter_blocks():
            size += len(block)
            line_length = 0 if b"\n" in block or b"\r" in block else line_length + len(block)
            if line_length > limits.MAX_LINE_LENGTH:
                raise InputError(f"a line is longer than the limit of {limits.MAX_LINE_LENGTH:,} characters")
            if sample.isascii() and b"\0" not in sample:  # ASCII does not identify the encoding
                sample = block
        try:
            decoded_sample, encoding = self.decoder.decode_sample(sample, self.name)
        except UnicodeError as error:
            raise InputError(f"the file is not valid text in this encoding ({error})") from error
        if size == len(sample):  # the whole file is in memory, so skip the second pass
            yield io.StringIO(decoded_sample.lstrip("\ufeff"), newline=None)
            return
        with self.open() as stream:
            text = io.TextIOWrapper(stream, encoding, "replace")
            yield [text.readline().lstrip("\ufeff")]
            yield text


@contextmanager
def _convert_archive_errors() -> Iterator[None]:
    """Re-raise I/O and decompression errors as `InputError`."""
    try:
        yield
    except ARCHIVE_ERRORS as error:
        raise InputError(f"the file is damaged or cannot be opened ({error})") from error


class SourceCollector(ExitStack):
    """Collects `files` and `problems` from paths. Archives stay open until the `with` block exits."""

    def __init__(self, decoder: TextDecoder | None = None) -> None:
        super().__init__()
        self.decoder = decoder or TextDecoder()
        self.files: list[Source] = []
        self.problems: list[Problem] = []
        self._unpacked_bytes = 0

    def add_paths(self, paths: Iterable[str | os.PathLike[str]]) -> None:
        """Add each file, and the contents of each directory and archive, recursively."""
        for path in map(Path, paths):
            if path.is_dir():
                files_by_name = {
                    file.relative_to(path).as_posix(): file for file in path.rglob("*") if file.is_file()
                }
                self._add_members(path.resolve().name, files_by_name, lambda file: file.open("rb"), depth=0)
            elif path.exists():
                self._add_file(path.name, partial(path.open, "rb"), depth=0)
            else:
                raise InputError(f"{path}: there is no such file or directory")

    def _count_unpacked_bytes(self, size: int) -> None:
        self._unpacked_bytes += size
        self._check_unpacked_size(self._unpacked_bytes)

    @staticmethod
    def _check_unpacked_size(size: int) -> None:
        if size > limits.MAX_UNPACKED_BYTES:
            raise LimitError(
                f"The input unpacks to more than the limit of {limits.MAX_UNPACKED_BYTES / 1e9:g} GB."
            )

    def _add_members(
        self, parent: str, members: dict[str, Any], open_member: Callable[[Any], Any], depth: int
    ) -> None:
        """Add the `members` of a directory or archive in natural order, except hidden and system files."""
        if len(self.files) + len(members) > limits.MAX_FILES:
            raise LimitError(f"{parent}: there are more files than the limit of {limits.MAX_FILES:,}.")
        for name in sorted(members, key=make_natural_sort_key):
            normalized_name = re.sub(r"[\\/]+", "/", name)
            if not _IGNORED_FILE.search(normalized_name):
                self._add_file(f"{parent}/{normalized_name}", partial(open_member, members[name]), depth)

    def _add_file(self, name: str, opener: Callable[[], Any], depth: int) -> None:
        """Add one file, or its members if it is an archive. `depth` counts the enclosing archives."""
        stem, suffix = _split_suffix(re.sub(r"\.tgz$", ".tar.gz", name.rpartition("/")[2], flags=re.I))
        if suffix in _DECOMPRESSORS:
            opener = partial(_open_decompressed, _DECOMPRESSORS[suffix], opener)
            stem, suffix = _split_suffix(stem)
        source = Source(name, stem, suffix, opener, self._count_unpacked_bytes, self.decoder)
        if suffix not in (".zip", ".tar"):
            self.files.append(source)
            return
        try:
            with _convert_archive_errors():
                self._add_archive(source, depth + 1)
        except LimitError:
            raise
        except ValueError as error:
            self.problems.append(Problem("error", str(error), name))

    def _add_archive(self, source: Source, depth: int) -> None:
        if depth > limits.MAX_ARCHIVE_DEPTH:
            raise InputError(f"archives are nested more than {limits.MAX_ARCHIVE_DEPTH} deep")
        # Members are read out of order, and a backward seek restarts decompression from the beginning.
        is_seekable = depth == 1 and source.name.lower().endswith(source.suffix)
        stream = self.enter_context(source.opener() if is_seekable else source.copy_to_temporary_file())
        if source.suffix == ".zip":
            archive = self.enter_context(zipfile.ZipFile(stream))
            self._check_unpacked_size(sum(member.file_size for member in archive.infolist()))
            members = {member.filename: member for member in archive.infolist() if not member.is_dir()}
            self._add_members(source.name, members, archive.open, depth)
        else:
            tar_archive = self.enter_context(tarfile.TarFile(fileobj=stream))
            files = {member.name: member for member in tar_archive if member.isfile()}
            self._add_members(source.name, files, tar_archive.extractfile, depth)


@contextmanager
def _open_decompressed(decompress: Callable[..., Any], opener: Callable[[], Any]) -> Iterator[IO[bytes]]:
    with opener() as compressed, decompress(compressed) as stream:
        yield stream


def _split_suffix(name: str) -> tuple[str, str]:
    stem, dot, suffix = name.rpartition(".")
    return (stem, dot + suffix.lower()) if dot else (name, "")


def make_natural_sort_key(name: str) -> str:
    """Zero-pad the numbers in `name`, so that "2.xyz" sorts before "10.xyz"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
