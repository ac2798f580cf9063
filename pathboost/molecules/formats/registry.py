"""The mapping from file extensions to structure readers."""

from collections.abc import Callable, Iterator
from itertools import chain, islice

from pathboost.exceptions import InputError, LimitError
from pathboost.molecules.formats import calculation, gml, mol2, molfile, smiles, tu, xyz
from pathboost.molecules.io.records import Record
from pathboost.molecules.io.sources import Source


def _read_cif(lines: Iterator[str]) -> Iterator[Record]:
    from pathboost.molecules.formats import cif  # deferred: importing gemmi and SciPy is slow

    return cif.read_records(lines)


READERS: dict[str, Callable[[Iterator[str]], Iterator[Record]]] = {
    **dict.fromkeys((".xyz", ".extxyz"), xyz.read_records),
    **dict.fromkeys((".smi", ".smiles", ".cxsmiles", ".cxsmi"), smiles.read_records),
    **dict.fromkeys((".mol", ".sdf", ".sd"), molfile.read_records),
    ".mol2": mol2.read_records,
    ".cif": _read_cif,
    ".gml": gml.read_gml,
    ".graphml": gml.read_graphml,
}


def find_structures(files: list[Source]) -> tuple[list[Iterator[Record]], list[Source]]:
    """Return a lazy record iterator per structure file, calculation or TU data set, and the remaining files."""
    tu_datasets = tu.group_dataset_files(files)
    tu_file_names = {part.name for parts in tu_datasets.values() for part in parts.values()}
    calculations = calculation.group_calculation_files(files)
    auxiliary_names = {file.name for group in calculations.values() for file in group}
    streams = []
    remaining_files = []
    for file in files:
        if file.name in calculations:
            records = calculation.read_records(file, calculations[file.name])
            streams.append(_attach_file_name(file.name, file.stem, records))
        elif file.name in auxiliary_names or file.name in tu_file_names:
            continue
        elif file.suffix in READERS:
            streams.append(_attach_file_name(file.name, file.stem, READERS[file.suffix](file.iter_lines())))
        else:
            remaining_files.append(file)
    streams += [
        _attach_file_name(name, "", tu.read_records(name, parts)) for name, parts in tu_datasets.items()
    ]
    return streams, remaining_files


def _attach_file_name(file: str, stem: str, records: Iterator[Record]) -> Iterator[Record]:
    """Yield `records` with `file` set. An InputError ends the iteration with a record that holds its message.

    If the file has only one record, `stem` is its default name.
    """
    try:
        first_records = list(islice(records, 2))
        if not first_records:
            raise InputError("the file holds no structure")
        if len(first_records) == 1:
            first_records[0].stem = stem
            first_records[0].name = first_records[0].name or stem
        for record in chain(first_records, records):
            record.file = file
            yield record
    except LimitError:
        raise
    except InputError as error:
        yield Record(file, name=stem, stem=stem, error=str(error))
