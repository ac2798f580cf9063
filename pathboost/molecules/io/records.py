"""`Record`, the intermediate form of one input row, and the splitting and parallel parsing of records."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any

import joblib

from pathboost.exceptions import InputError
from pathboost.molecules.diagnostics import Problem, ProblemKind, Severity, format_location, quote_value
from pathboost.molecules.io.limits import MAX_RECORD_LENGTH, MAX_RECORD_LINES
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.tables.number_parsing import cell_to_text
from pathboost.parallel import map_in_processes, map_until_startup_cost

_BATCH_SIZE = 500


@dataclass(slots=True)
class Record:
    """One input row or structure, before or after parsing.

    A format reader only extracts `content` and sets `parser`, so that the expensive parsing can run in a
    worker process. The parser returns the molecule, and may update `fields`, `notes` and `name`.
    """

    file: str = ""
    row: str = ""  # location within the file, such as "frame 7"
    parser: Callable[[Record], Molecule] | None = None
    content: Any = None
    name: str = ""
    stem: str = ""  # the file's stem, if this is its only molecule
    title: str = ""  # free text, such as a comment line, that may match an id
    fields: dict[str, Any] = field(default_factory=dict)  # table values by column title
    notes: list[str] = field(default_factory=list)  # warning messages
    molecule: Molecule | None = None
    error: str = ""  # if not empty, the reason why the row is dropped
    position: int = 0  # index among all input rows
    is_assembled: bool = False  # whether `molecule` was built from ligands and a metal

    @property
    def location(self) -> str:
        """The file and row, formatted for a message."""
        return format_location(self.file, self.row)

    def get_text(self, title: str) -> str:
        """Return the field `title` as stripped text, or "" if it is missing or blank."""
        return cell_to_text(self.fields.get(title))

    def parse_field(self, title: str | None, parse: Callable[[str], int | None], noun: str) -> int | None:
        """Return the field `title` as converted by `parse`. If that fails, note that it is not `noun`."""
        text = self.get_text(title) if title else ""
        number = parse(text) if text else None
        if text and number is None:
            self.notes.append(
                f"{quote_value(text)} in column {quote_value(title)} is not {noun}, and is not used"
            )
        return number

    def parse(self) -> Record:
        """Run `parser`, set `molecule` or `error`, release `content`, and return this record."""
        if self.parser is not None and not self.error:
            try:
                self.molecule = self.parser(self)
                if self.notes:
                    self.molecule = replace(self.molecule, notes=tuple(self.notes))
            except InputError as error:
                self.error = str(error)
        self.parser = self.content = None
        return self

    def make_problem(self, severity: Severity, cause: str, kind: ProblemKind = ProblemKind.OTHER) -> Problem:
        """Create a `Problem` with this record's location and name."""
        return Problem(severity, cause, self.file, self.row, self.name, self.position, kind)


def iter_batches[Item](items: Iterable[Item], size: int | None) -> Iterator[list[Item]]:
    """Yield lists of up to `size` items. With `size=None`, yield one list of all items."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def split_into_blocks(
    lines: Iterable[str], starts_block: Callable[[str, list[str]], object]
) -> Iterator[tuple[int, list[str]]]:
    """Yield the one-based first line number and the lines of each block.

    `starts_block(line, current_block)` returns a true value if `line` begins a new block.
    """
    block: list[str] = []
    line_number = 1
    character_count = 0
    for line in lines:
        if starts_block(line, block) and block:
            yield line_number, block
            line_number += len(block)
            block = []
            character_count = 0
        block.append(line)
        character_count += len(line)
        if character_count > MAX_RECORD_LENGTH or len(block) > MAX_RECORD_LINES:
            raise InputError(
                f"the structure from line {line_number} on is longer than the limit of "
                f"{MAX_RECORD_LINES:,} lines or {MAX_RECORD_LENGTH:,} characters"
            )
    if block:
        yield line_number, block


def parse_records(records: Iterable[Record], n_jobs: int | None) -> Iterator[Record]:
    """Parse `records` in order: serially until the time spent exceeds worker start-up, then in processes."""
    batches = iter_batches(records, _BATCH_SIZE)
    yield from chain.from_iterable(map_until_startup_cost(_parse_batch, batches, n_jobs))
    # Submit a bounded group at a time, or joblib would buffer unlimited results for a slow consumer.
    for batch_group in iter_batches(batches, 16 * max(1, joblib.effective_n_jobs(n_jobs or -1))):
        yield from chain.from_iterable(list(map_in_processes(_parse_batch, batch_group, n_jobs)))


def _parse_batch(batch: list[Record]) -> list[Record]:
    return [record.parse() for record in batch]
