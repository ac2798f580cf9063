"""Streaming readers for CSV, TSV, Excel and Parquet tables, with separator and header detection."""

import csv
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import IO, Any

from pathboost.exceptions import InputError
from pathboost.files import ARCHIVE_ERRORS
from pathboost.molecules.formats.smiles import is_smiles
from pathboost.molecules.io import limits
from pathboost.molecules.io.records import Record
from pathboost.molecules.io.sources import Source
from pathboost.molecules.tables.column_detection import is_role_title
from pathboost.molecules.tables.number_parsing import cell_to_text, is_blank, match_measurement

_SPREADSHEET_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET_SUFFIXES = (".parquet", ".pq")
SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", *_SPREADSHEET_SUFFIXES, *_PARQUET_SUFFIXES)
_SAMPLE_ROW_COUNT = 200
_XLSX_CELL_REFERENCE = re.compile(rb' r="([A-Z]{1,7})(\d{1,10})"[^>/]{0,200}>')

type Row = tuple[int, list[Any]]  # the one-based line number at which the row starts, and its cells


@dataclass
class Table:
    """An open table. `sample` holds its first rows by column, and `records` iterates once over all rows."""

    name: str
    sample: dict[str, list[Any]]
    records: Iterator[Record]
    separator: str = ""


def read_tables(source: Source, delimiter: str | None = None, header_row: int | None = None) -> list[Table]:
    """Open the table in `source`, or one table per visible sheet of a workbook.

    `header_row` is the one-based line or sheet row of the titles, or 0 for no header. None detects it, as
    it does the `delimiter`.
    """
    if source.suffix in _PARQUET_SUFFIXES:
        return [_read_parquet(source)]
    if source.suffix in _SPREADSHEET_SUFFIXES:
        sheets = _read_sheets(source)
        names = {sheet: f"{source.name} [{sheet}]" if len(sheets) > 1 else source.name for sheet in sheets}
        skipped_count = max(0, (header_row or 0) - 1)
        # A sheet of notes may be too short for `header_row`, which must not reject the other sheets.
        long_sheets = {sheet: rows for sheet, rows in sheets.items() if len(rows) > skipped_count + 1}
        return [
            _parse_table(names[sheet], enumerate(rows, 1), "sheet row", header_row)
            for sheet, rows in (long_sheets or sheets).items()
        ]
    skipped_count = max(0, (header_row or 0) - 1)
    lines = islice(source.iter_lines(), skipped_count, None)
    head = list(islice(lines, _SAMPLE_ROW_COUNT))
    separator = delimiter or _detect_separator(head)
    rows = _iter_delimited_rows(chain(head, lines), separator, skipped_count)
    return [replace(_parse_table(source.name, rows, "file line", header_row), separator=separator)]


def build_table_from_rows(rows: Sequence[Mapping[str, Any]]) -> Table:
    """Build a table from `rows` in memory, each of which maps column titles to cells."""
    titles = list(dict.fromkeys(chain.from_iterable(rows)))
    cells = ((0, _strip_cells([row.get(title) for title in titles])) for row in rows)
    return _build_table("", titles, cells, line_label="")


def _read_sheets(source: Source) -> dict[str, list[list[Any]]]:
    """Return the rows of each visible, non-empty sheet, by sheet name."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with source.copy_to_temporary_file() as file:
            _check_sheet_size(file, source)
            workbook = CalamineWorkbook.from_filelike(file)
        names = [
            sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
        ]
        sheets = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in names
        }
    except (CalamineError, *ARCHIVE_ERRORS) as error:
        raise InputError(f"the workbook cannot be read ({error})") from error
    if not any(sheets.values()):
        raise InputError("the workbook is empty")
    return {name: rows for name, rows in sheets.items() if rows}


def _check_sheet_size(file: IO[bytes], source: Source) -> None:
    """Raise `InputError` if a sheet's bounding rectangle exceeds `MAX_SHEET_CELLS`.

    Calamine allocates the whole rectangle, so a single distant cell would exhaust memory.
    """
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as workbook:
            source.count_unpacked_bytes(sum(member.file_size for member in workbook.infolist()))
            for name in (name for name in workbook.namelist() if "worksheets/" in name):
                row_count = column_count = 0
                with workbook.open(name) as sheet:
                    while block := sheet.read(1 << 24):
                        for letters, digits in _XLSX_CELL_REFERENCE.findall(block):
                            row_count = max(row_count, int(digits))
                            column_count = max(column_count, _parse_column_letters(letters))
                if row_count * column_count > limits.MAX_SHEET_CELLS:
                    raise InputError(
                        f"a sheet spans more than the limit of {limits.MAX_SHEET_CELLS:,} cells; "
                        f"look for a stray value far from the table, down to row {row_count:,}"
                    )
    file.seek(0)


def _parse_column_letters(letters: bytes) -> int:
    """Convert a spreadsheet column name to its one-based number: A is 1, and AA is 27."""
    return sum((letter - ord("A") + 1) * 26**exponent for exponent, letter in enumerate(reversed(letters)))


def _read_parquet(source: Source) -> Table:
    from pyarrow import ArrowException, parquet

    def iter_rows() -> Iterator[Row]:
        try:
            with source.open() as stream:
                file = parquet.ParquetFile(stream)
                groups = map(file.metadata.row_group, range(file.num_row_groups))
                source.count_unpacked_bytes(sum(group.total_byte_size for group in groups))
                yield 0, file.schema_arrow.names
                for batch in file.iter_batches(10_000):
                    for cells in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                        yield 0, list(cells)
        except ArrowException as error:
            raise InputError(f"the Parquet file cannot be read ({error})") from error

    rows = iter_rows()
    _, header = next(rows)
    return _build_table(source.name, header, rows, line_label="")


def _iter_delimited_rows(lines: Iterable[str], separator: str, skipped_count: int) -> Iterator[Row]:
    """Split `lines`, which follow `skipped_count` lines of the file, into cells."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line_number = skipped_count + 1
    try:
        for cells in reader:
            is_multiline = skipped_count + reader.line_num > line_number
            if is_multiline and any(_contains_table_rows(cell, separator, len(cells)) for cell in cells):
                raise csv.Error("the cell extends over the following rows")
            yield line_number, cells
            line_number = skipped_count + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"a cell on line {line_number} opens a quotation mark that is never closed ({error})"
        ) from error


def _contains_table_rows(cell: str, separator: str, column_count: int) -> bool:
    """Return whether a multi-line `cell` looks like table rows captured by an unclosed quotation mark."""
    continuation_lines = [line for line in cell.split("\n")[1:] if line]
    # Prose has a space after its commas, and the rows of a table do not.
    counts = [line.count(separator) - line.count(separator + " ") for line in continuation_lines]
    return bool(continuation_lines) and min(counts[:-1] or counts) >= max(1, column_count - 1)


def _detect_separator(head: list[str]) -> str:
    """Return the separator that produces a recognized header in `head`, or else splits the most rows.

    On a tie, tab and semicolon take precedence over comma, which may be a decimal mark.
    """

    def score_separator(separator: str) -> tuple[bool, float]:
        """Return whether a header is found, and the fraction of rows split, rounded to 0, 0.5 or 1."""
        try:
            rows = [cells for cells in csv.reader(head, delimiter=separator, skipinitialspace=True) if cells]
        except csv.Error:
            return False, 0
        has_header = any(len(cells) > 1 and any(map(is_role_title, cells)) for cells in rows[:30])
        is_split = [len(cells) > 1 for cells in rows[len(rows) // 2 :]]
        split_fraction = sum(is_split) / max(1, len(is_split))
        return has_header and split_fraction > 0, round(split_fraction * 2) / 2

    best_separator = max("\t;,|", key=score_separator)
    if score_separator(best_separator)[0]:
        return best_separator
    first_line = next((line.strip() for line in head if line.strip()), "")
    if is_role_title(first_line) and " " not in first_line:
        return "\t"  # one column, in which CXSMILES may hold any of the other separators
    return best_separator if score_separator(best_separator)[1] or score_separator(" ")[1] < 1 else " "


def _parse_table(name: str, rows: Iterable[Row], line_label: str, header_row: int | None) -> Table:
    """Skip empty rows and any preamble, and build a table. `line_label` names line numbers in messages."""
    stripped = ((line, _strip_cells(cells)) for line, cells in rows if line >= (header_row or 0))
    non_empty_rows = (
        row for row in stripped if _count_filled_cells(row[1]) and not str(row[1][0]).startswith("```")
    )
    head = list(islice(non_empty_rows, _SAMPLE_ROW_COUNT))
    if header_row and not (head and head[0][0] == header_row):
        raise InputError(f"the header row is set to {header_row}, but that row is empty")
    if not head:
        raise InputError("the file is empty")
    if header_row is None:
        start, has_header = _find_header([cells for _, cells in head])
    else:
        start, has_header = 0, header_row > 0
    titles = head[start][1] if has_header else [""] * max(len(cells) for _, cells in head)
    return _build_table(name, titles, chain(head[start + has_header :], non_empty_rows), line_label)


def _strip_cells(cells: list[Any]) -> list[Any]:
    return [cell.strip() if isinstance(cell, str) else cell for cell in cells]


def _count_filled_cells(cells: list[Any]) -> int:
    return len(cells) - cells.count("")


def _find_header(rows: list[list[Any]]) -> tuple[int, bool]:
    """Return the index of the table's first row after any preamble, and whether that row is a header."""
    widths = [_count_filled_cells(cells) for cells in rows]
    modal_width = Counter(reversed(widths)).most_common(1)[0][0]
    titled_rows = [
        index
        for index, cells in enumerate(rows[:30])
        if widths[index] >= min(2, modal_width) and any(is_role_title(cell_to_text(cell)) for cell in cells)
    ]
    first_data_index = next(
        (i for i, cells in enumerate(rows) if widths[i] >= modal_width and _is_data_row(cells)), len(rows)
    )
    if titled_rows:
        start = max(titled_rows, key=widths.__getitem__)
        if start <= first_data_index or not _is_data_row(rows[start]):
            return start, True
    # An empty first cell counts as filled, because pandas writes no title for the index column.
    header_candidates = [
        i for i in range(first_data_index) if widths[i] + (rows[i][0] == "") >= min(2, modal_width)
    ]
    if header_candidates:
        return max(header_candidates, key=widths.__getitem__), True
    return first_data_index % len(rows), False


def _is_data_row(cells: list[Any]) -> bool:
    """Return whether any cell is a number or a SMILES string."""
    texts = map(cell_to_text, cells)
    return any(match_measurement(text) or (len(text) > 2 and is_smiles(text)) for text in texts)


def _build_table(name: str, header: list[Any], rows: Iterator[Row], line_label: str) -> Table:
    """Derive unique column titles from `header`, and wrap each of `rows` in a `Record`."""
    if len(header) > limits.MAX_COLUMNS:
        raise InputError(f"the table has {len(header):,} columns; the limit is {limits.MAX_COLUMNS:,}")
    titles = []
    title_counts = Counter[str]()
    for index, cell in enumerate(header, 1):
        title = " ".join((cell if isinstance(cell, str) else cell_to_text(cell)).split()) or f"column {index}"
        title = title.lstrip("# ") or title
        title_counts[title] += 1
        titles.append(title if title_counts[title] == 1 else f"{title} ({title_counts[title]})")
    untitled = [title for title, cell in zip(titles, header, strict=True) if cell == ""]

    def iter_records() -> Iterator[Record]:
        for row_number, (line_number, cells) in enumerate(rows, 1):
            location = f"data row {row_number}" + (f" ({line_label} {line_number})" if line_label else "")
            record = Record(name, location, fields=dict(zip(titles, cells, strict=False)))
            for title in untitled:
                if is_blank(record.fields.get(title, 0)):
                    del record.fields[title]
            if _count_filled_cells(cells[len(titles) :]):
                record.error = (
                    f"the row has {len(cells)} cells but the header has {len(titles)}; "
                    "a value that contains the separator, such as a decimal comma, needs quotation marks"
                )
            yield record

    records = iter_records()
    head = list(islice(records, _SAMPLE_ROW_COUNT))
    if not head:
        raise InputError("the table has a header but no rows")
    sample = {title: [record.fields.get(title) for record in head] for title in titles}
    return Table(name, sample, chain(head, records))
