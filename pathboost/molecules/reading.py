"""Entry points that read files, directories and archives into a `Dataset`.

The stages are: list the files (`io.sources`), split them into records (`formats`, `tables.reader`), parse
the records (`io.records`, `io.binding`), join structures to table rows (`io.joining`), and build the data set
(`io.dataset_builder`).
"""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any

from pathboost.exceptions import InputError, LimitError, PositionalJoinRequiredError
from pathboost.molecules.archive import is_dataset_file, load_dataset
from pathboost.molecules.dataset import Dataset
from pathboost.molecules.diagnostics import Problem, format_list, quote_value
from pathboost.molecules.formats import calculation
from pathboost.molecules.formats import smiles as smiles_format
from pathboost.molecules.formats.registry import READERS, find_structures
from pathboost.molecules.io.binding import EMPTY_CELLS, attach_metal, guess_metal
from pathboost.molecules.io.charge_resolution import find_oxidation_state_problems
from pathboost.molecules.io.dataset_builder import build_dataset
from pathboost.molecules.io.duplicates import find_duplicates
from pathboost.molecules.io.joining import TableIndex, build_best_index, join_by_id, merge_records
from pathboost.molecules.io.options import ReadOptions
from pathboost.molecules.io.records import Record, iter_batches, parse_records
from pathboost.molecules.io.sources import Source, SourceCollector, TextDecoder
from pathboost.molecules.tables.column_detection import find_column, guess_id, is_role_title, require_column
from pathboost.molecules.tables.reader import SUFFIXES, Table, build_table_from_rows, read_tables
from pathboost.molecules.tables.structure_columns import (
    choose_molecule_columns,
    find_structure_columns,
    list_other_columns,
)

type PathLike = str | os.PathLike[str]
_JOIN_SAMPLE_SIZE = 2000  # records used to detect the id column when streaming


def read_dataset(
    *sources: PathLike,
    smiles: str | Sequence[str] | None = None,
    id: str | None = None,
    charge: str | None = None,
    multiplicity: str | None = None,
    join_by_position: bool = False,
    n_jobs: int | None = None,
    metal: str | None = None,
    oxidation_state: str | None = None,
    counterion: str | None = None,
    donors: Mapping[str, Sequence[int]] | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
    reading: Mapping[str, Any] | None = None,
) -> Dataset:
    """Read molecules and their values from files, directories and archives.

    Structures are joined to tables by id. An unreadable row is dropped and reported in `problems`.

    Parameters
    ----------
    *sources : str or path-like
        Structure files (XYZ, SMILES, MOL, SDF, MOL2, CIF, GML, GraphML, TU), calculation outputs and
        tables (CSV, TSV, Excel, Parquet), optionally compressed, or directories and archives that contain them.
        A saved data set (.npz), given alone, is returned as it was saved.
    smiles : str or list of str, optional
        The SMILES column, or one column per ligand. None guesses, and "" means that there is none.
    id, charge, multiplicity : str, optional
        The columns with these roles. None guesses, and "" means that there is none.
    join_by_position : bool, default=False
        Pair table rows and structures in order when they share no id.
    n_jobs : int, optional
        The number of workers for large inputs; None uses every core. An active joblib backend is respected.
    metal : str, optional
        The metal to which each row's ligands are bound: a symbol, such as "Ir" or "Cu(II)", or a column.
        None looks for a column titled "metal", and "" binds nothing. A row that is a complex stays as it is.
    oxidation_state, counterion : str, optional
        The columns from which the charge follows. None guesses, and "" means that there is none.
    donors : dict of str to list of int, optional
        For a ligand's SMILES, the indices of its donor atoms in that SMILES, from 0. Others are estimated.
    encoding, delimiter, decimal : str, optional
        The text encoding, such as "cp932", the character between cells, and the decimal mark, "." or ",".
        None detects them.
    header_row : int, optional
        The line or sheet row of the column titles, from 1, or 0 for a table without titles. None detects it.
    reading : dict, optional
        The `Dataset.reading` of an earlier read, such as that of a model's training data. It supplies
        the options that are None, as far as they fit the new input.

    Returns
    -------
    Dataset
        The molecules, their table, and the errors and warnings, including those for duplicates.

    Raises
    ------
    InputError
        If no molecule can be read. The subclass `PositionalJoinRequiredError` means that the input is
        readable with `join_by_position=True`.

    Examples
    --------
    >>> from pathlib import Path
    >>> from pathboost import read_dataset
    >>> _ = Path("gaps.csv").write_text("name,smiles,gap\\nTiCl4,Cl[Ti](Cl)(Cl)Cl,4.5\\n")
    >>> data = read_dataset("gaps.csv")
    >>> data.molecules[0].donors, data.table["gap"].tolist()
    (['Cl', 'Cl', 'Cl', 'Cl'], [4.5])
    """
    if len(sources) == 1 and is_dataset_file(sources[0]):
        return load_dataset(sources[0])
    options = ReadOptions(
        smiles=smiles,
        id=id,
        charge=charge,
        multiplicity=multiplicity,
        join_by_position=join_by_position,
        metal=metal,
        oxidation_state=oxidation_state,
        counterion=counterion,
        donors=donors,
        encoding=encoding,
        delimiter=delimiter,
        decimal=decimal,
        header_row=header_row,
        reading=reading,
    )
    (data,) = _DatasetReader(options, chunk_size=None, n_jobs=n_jobs).iter_datasets(sources)
    if not len(data):
        raise _make_empty_input_error(data.problems)
    data.problems += find_oxidation_state_problems(data) + find_duplicates(data)
    return data


def stream_dataset(
    *sources: PathLike,
    chunk_size: int = 10_000,
    smiles: str | Sequence[str] | None = None,
    id: str | None = None,
    charge: str | None = None,
    multiplicity: str | None = None,
    join_by_position: bool = False,
    n_jobs: int | None = None,
    metal: str | None = None,
    oxidation_state: str | None = None,
    counterion: str | None = None,
    donors: Mapping[str, Sequence[int]] | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
    reading: Mapping[str, Any] | None = None,
) -> Iterator[Dataset]:
    """Read the same input as `read_dataset` in chunks, in constant memory.

    Structures that are joined to a table keep their own order, and that table is held in memory.
    Duplicates and unusual oxidation states are not detected.

    Parameters
    ----------
    *sources : str or path-like
        Files, directories and archives, as in `read_dataset`.
    chunk_size : int, default=10000
        The number of input rows per chunk.
    smiles, id, charge, multiplicity, join_by_position, n_jobs
        As in `read_dataset`.
    metal, oxidation_state, counterion, donors, encoding, delimiter, decimal, header_row, reading
        As in `read_dataset`.

    Returns
    -------
    iterator of Dataset
        Each input row is either a molecule, at `origins[i].position`, or an error, at
        `problems[i].position`. Positions count from 0 across all chunks. A chunk may hold only errors.

    Examples
    --------
    >>> from pathlib import Path
    >>> from pathboost.molecules.reading import stream_dataset
    >>> _ = Path("alkanes.csv").write_text("smiles\\nC\\nCC\\nCCC\\n")
    >>> [len(chunk) for chunk in stream_dataset("alkanes.csv", chunk_size=2)]
    [2, 1]
    """
    if chunk_size < 1:
        raise InputError(f"chunk_size must be at least 1, not {chunk_size}.")
    options = ReadOptions(
        smiles=smiles,
        id=id,
        charge=charge,
        multiplicity=multiplicity,
        join_by_position=join_by_position,
        metal=metal,
        oxidation_state=oxidation_state,
        counterion=counterion,
        donors=donors,
        encoding=encoding,
        delimiter=delimiter,
        decimal=decimal,
        header_row=header_row,
        reading=reading,
    )
    return _DatasetReader(options, chunk_size, n_jobs).iter_datasets(sources)


def read_rows(rows: Sequence[Mapping[str, Any]], **options: Any) -> Dataset:
    """Read table rows that are in memory, such as the fields of a form, as `read_dataset` reads a file.

    Parameters
    ----------
    rows : list of dict
        The cells of each row, by column title.
    **options
        The keywords of `read_dataset` that concern columns, such as `metal` and `reading`.

    Returns
    -------
    Dataset
        Like a chunk of `stream_dataset`, it may hold only errors.

    Examples
    --------
    >>> from pathboost.molecules.reading import read_rows
    >>> read_rows([{"L1": "CP(C)C", "L2": "[Cl-]"}], metal="Au").molecules[0].donors
    ['Cl', 'P']
    """
    if not any(rows):
        raise InputError("No rows were given.")
    reader = _DatasetReader(ReadOptions(**options), chunk_size=None, n_jobs=1)
    (data,) = reader.build_datasets([], [build_table_from_rows(rows)], implicit_titles=())
    return data


def _make_empty_input_error(problems: list[Problem]) -> InputError:
    """Summarize the first five `problems` of an input that gave no molecule."""
    causes = [str(problem) for problem in sorted(problems, key=lambda problem: problem.severity)]
    if len(causes) == 1:
        return InputError(causes[0])
    remainder = [f"... and {len(causes) - 5:,} more."] if len(causes) > 5 else []
    return InputError("\n".join(["No molecule could be read.", *causes[:5], *remainder]))


@dataclass
class _DatasetReader:
    """The state of one pass over the input. `chunk_size=None` reads everything as one chunk."""

    options: ReadOptions
    chunk_size: int | None
    n_jobs: int | None
    problems: list[Problem] = field(default_factory=list)  # file-level problems for the next chunk
    is_joined_by_id: bool = False
    decoder: TextDecoder = field(init=False)

    def __post_init__(self) -> None:
        self.decoder = TextDecoder(self.options.encoding, self.options.get_recorded("encoding"))

    def iter_datasets(self, paths: Sequence[PathLike]) -> Iterator[Dataset]:
        """Open the files under `paths`, and yield one data set per chunk."""
        with SourceCollector(self.decoder) as sources:
            sources.add_paths(paths)
            self.problems += sources.problems
            structure_streams, other_files = find_structures(sources.files)
            suffixes = {file.suffix for file in sources.files}
            has_smiles_files = smiles_format.read_records in map(READERS.get, suffixes)
            tables = self._open_tables(other_files)
            yield from self.build_datasets(structure_streams, tables, ("smiles",) if has_smiles_files else ())

    def build_datasets(
        self, structure_streams: list[Iterator[Record]], tables: list[Table], implicit_titles: tuple[str, ...]
    ) -> Iterator[Dataset]:
        """Yield one data set per chunk, numbering the input rows across chunks.

        `implicit_titles` are the SMILES columns that structure files provide.
        """
        row_count = 0
        for chunk in self._iter_record_chunks(structure_streams, tables, implicit_titles):
            has_table_order = self.is_joined_by_id and self.chunk_size
            table_order = [record.position for record in chunk] if has_table_order else []
            for position, record in enumerate(chunk, row_count):
                record.position = position
            row_count += len(chunk)
            data = build_dataset(chunk, self.options, self.problems + self.decoder.pop_warnings())
            yield replace(data, table_order=table_order)
            self.problems = []
        if not row_count:
            problems = self.problems + self.decoder.pop_warnings()
            raise _make_empty_input_error(problems or [Problem("error", "No files were given.")])

    def _iter_record_chunks(
        self, structure_streams: list[Iterator[Record]], tables: list[Table], implicit_titles: tuple[str, ...]
    ) -> Iterator[list[Record]]:
        """Decide which files supply molecules and which supply values, and return the joined records."""
        smiles_columns = self._resolve_smiles_columns(tables, implicit_titles, bool(structure_streams))
        self.options.resolved_smiles = next(filter(None, smiles_columns), implicit_titles)
        if any(table.separator == ";" for table in tables):  # spreadsheets write it in decimal-comma locales
            self.options.default_decimal_mark = self.options.default_decimal_mark or ","
        unparsed_structures = attach_metal(chain.from_iterable(structure_streams), self.options)
        structures = parse_records(unparsed_structures, self.n_jobs)
        sample, structures = self._sample_records(structures)

        # A table with SMILES is joined if it matches at least half the structures, and else adds molecules.
        indexes = []
        smiles_streams = []
        value_tables = []
        for table, columns in zip(tables, smiles_columns, strict=True):
            if not columns:
                value_tables.append(table)
                continue
            rows = _attach_smiles(table.records, columns, self._resolve_id_column(table, columns))
            table.records = attach_metal(rows, self.options)
            index = self._index_table(table, sample) if sample else None
            if index and 2 * sum(index.find_id(record) is not None for record in sample) >= len(sample):
                indexes.append(index)
            else:
                smiles_streams.append(table.records)
        smiles_records = parse_records(chain.from_iterable(smiles_streams), self.n_jobs)
        sample, records = self._sample_records(chain(structures, smiles_records))
        if not sample:
            self.problems += map(_make_no_structures_problem, value_tables)
            return iter(())
        unjoined = []
        for table in value_tables:
            if index := self._index_table(table, sample):
                indexes.append(index)
            else:
                unjoined.append(table)
        if unjoined and not indexes:
            return self._join_by_position(list(records), unjoined, is_required=not smiles_streams)
        self._warn_unused_tables(unjoined)
        chunks = iter_batches(records, self.chunk_size)
        if not indexes:
            return chunks
        self.options.resolved_id = indexes[0].column
        self.is_joined_by_id = True
        return join_by_id(chunks, indexes, in_table_order=self.chunk_size is None)

    def _sample_records(self, records: Iterator[Record]) -> tuple[list[Record], Iterator[Record]]:
        """Return the leading records (all of them unless streaming), and an iterator over all records."""
        sample = list(islice(records, _JOIN_SAMPLE_SIZE if self.chunk_size else None))
        return sample, chain(sample, records)

    def _open_tables(self, files: list[Source]) -> list[Table]:
        """Open the tables in `files`, recording a problem for unreadable files and unknown suffixes."""
        tables = []
        for source in files:
            try:
                tables += self._read_tables(source) if source.suffix in SUFFIXES else []
            except LimitError:
                raise
            except InputError as error:
                self.problems.append(Problem("error", str(error), source.name))
        known_types = " ".join((*READERS, *calculation.SUFFIXES, *SUFFIXES))
        names_by_cause = defaultdict(list)
        for source in files:
            if source.suffix in SUFFIXES:
                continue
            if source.suffix in calculation.SUFFIXES:
                cause = "not read: it is not the output of a known quantum chemistry program"
            else:
                cause = f"not read, as the known types are {known_types}"
            names_by_cause[cause].append(source.name)
        self.problems += [
            Problem("warning", cause, format_list(names)) for cause, names in names_by_cause.items()
        ]
        return tables

    def _read_tables(self, source: Source) -> list[Table]:
        """Open `source` with the recorded delimiter and header row if they give the recorded columns."""
        options = self.options
        delimiter = options.delimiter or options.get_recorded("delimiter")
        header_row = options.get_recorded("header_row") if options.header_row is None else options.header_row
        if (delimiter, header_row) != (options.delimiter, options.header_row):
            expected_titles = {*(options.get_recorded("smiles") or ()), options.get_recorded("id")}
            with suppress(InputError):
                tables = read_tables(source, delimiter, header_row)
                if any(_matches_layout(table, expected_titles, header_row) for table in tables):
                    return tables
        return read_tables(source, options.delimiter, options.header_row)

    def _resolve_smiles_columns(
        self, tables: list[Table], implicit_titles: tuple[str, ...], has_structures: bool
    ) -> list[tuple[str, ...]]:
        """Return each table's SMILES columns."""
        option = self.options.smiles
        if option is None:
            guesses = [self._guess_smiles_columns(table, allow_any_species=False) for table in tables]
            if has_structures or any(guesses):
                return guesses
            return [self._guess_smiles_columns(table, allow_any_species=True) for table in tables]
        requested = [title for title in ([option] if isinstance(option, str) else option) if title]
        for title in requested:
            require_column(title, [*chain.from_iterable(table.sample for table in tables), *implicit_titles])
        columns = []
        for table in tables:
            titles = list(filter(None, (find_column(title, list(table.sample)) for title in requested)))
            metal_title = guess_metal(table.sample) if len(titles) > 1 and self.options.metal != "" else None
            columns.append(tuple(title for title in titles if title != metal_title))
        return columns

    def _guess_smiles_columns(self, table: Table, allow_any_species: bool) -> tuple[str, ...]:
        """Return the recorded SMILES columns that `table` has, or else guess them."""
        titles = list(table.sample)
        recorded, excluded = (
            [found for title in self.options.get_recorded(key) or () if (found := find_column(title, titles))]
            for key in ("smiles", "other_smiles")
        )
        samples = find_structure_columns(
            {title: table.sample[title] for title in titles if title not in excluded}
        )
        guessed = choose_molecule_columns(samples, allow_any_species)
        # The new table may have more ligand columns than the recorded one.
        return guessed if set(recorded) <= set(guessed) else tuple(recorded)

    def _resolve_id_column(self, table: Table, smiles: tuple[str, ...]) -> str | None:
        """Return the requested id column of `table`, or guess one among the columns that hold no SMILES."""
        if self.options.id is not None:
            return find_column(self.options.id, list(table.sample))
        excluded = {*smiles, *list_other_columns(table.sample), guess_metal(table.sample)}
        return guess_id({title: cells for title, cells in table.sample.items() if title not in excluded})

    def _index_table(self, table: Table, structures: list[Record]) -> TableIndex | None:
        """Load `table` into memory and index it by the column that best matches `structures`, if any."""
        titles = list(table.sample)
        if self.options.id is not None:
            id_column = find_column(self.options.id, titles)
            titles = [id_column] if id_column else titles if self.options.id else []
        rows = list(table.records)
        table.records = iter(rows)
        return build_best_index(rows, titles, structures)

    def _warn_unused_tables(self, tables: list[Table]) -> None:
        cause = "not used: it has no SMILES column, and no column that names the molecules"
        self.problems += [Problem("warning", cause, table.name) for table in tables]

    def _join_by_position(
        self, structures: list[Record], tables: list[Table], is_required: bool
    ) -> Iterator[list[Record]]:
        """Pair `structures` in order with a table of equal length, if `options.join_by_position` allows.

        If no table can be paired, raise `InputError` when `is_required`, and otherwise record warnings.
        """
        candidates = [(table, list(table.records)) for table in tables]
        table, rows = max(candidates, key=lambda pair: (len(pair[1]) == len(structures), len(pair[1])))
        is_required = is_required and not table.name.lower().endswith((".txt", ".dat"))  # may be free text
        id_column = self._resolve_id_column(table, ())
        names = [quote_value(record.name) for record in structures if record.name]
        if len(rows) == len(structures) and not (id_column and names):
            if not self.options.join_by_position:
                raise PositionalJoinRequiredError(
                    f"{table.name} and the structures share no id, but there are {len(rows):,} of each. If "
                    "they are in the same order, agree to join them by position; otherwise add an id column."
                )
            structures = list(map(merge_records, structures, rows, strict=True))
            tables = [other for other in tables if other is not table]
        elif is_required and id_column and names:
            ids = [quote_value(row.get_text(id_column)) for row in rows]
            raise InputError(
                f"{table.name}: no id in column {quote_value(id_column)} ({format_list(ids, 3)}) matches a "
                f"structure ({format_list(names, 3)})."
            )
        elif is_required:
            raise InputError(
                f"{table.name} has {len(rows):,} rows for {len(structures):,} structures, and they share no "
                "id. Add a column with each structure's name or file name."
            )
        self._warn_unused_tables(tables)
        return iter_batches(structures, self.chunk_size)


def _matches_layout(table: Table, expected_titles: set[str | None], header_row: int | None) -> bool:
    """Return whether `table` has one of `expected_titles`, and no header in place of its first row."""
    first_row = [str(cells[0]) for cells in table.sample.values()]
    has_unexpected_header = header_row == 0 and any(map(is_role_title, first_row))
    return not has_unexpected_header and not expected_titles.isdisjoint(table.sample)


def _attach_smiles(
    rows: Iterator[Record], smiles_columns: tuple[str, ...], id_column: str | None
) -> Iterator[Record]:
    """Set the `content`, `parser` and `name` of each table row, so that parsing it gives a molecule."""
    for record in rows:
        texts = map(record.get_text, smiles_columns)
        record.content = [text for text in texts if text.lower() not in EMPTY_CELLS]
        record.parser = smiles_format.parse_smiles
        record.name = record.get_text(id_column or "")
        yield record


def _make_no_structures_problem(table: Table) -> Problem:
    titles = format_list([quote_value(title) for title in table.sample], 10)
    cause = f"none of its columns ({titles}) holds SMILES, and no structure files came with it"
    return Problem("error", cause, table.name)
