"""Assembly of parsed records into a `Dataset`."""

import posixpath
from collections import defaultdict
from dataclasses import replace
from itertools import chain
from typing import Any

from pathboost.exceptions import InputError, LimitError
from pathboost.molecules.chemistry.charges import CHARGE_CONFLICT_PREFIX
from pathboost.molecules.dataset import Dataset, table_to_dicts
from pathboost.molecules.diagnostics import Origin, Problem, ProblemKind, format_list, quote_value
from pathboost.molecules.io.binding import guess_metal
from pathboost.molecules.io.charge_resolution import ChargeResolver, find_common_oxidation_states
from pathboost.molecules.io.limits import MAX_COLUMNS
from pathboost.molecules.io.options import Columns, ReadOptions
from pathboost.molecules.io.records import Record
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.tables import column_detection
from pathboost.molecules.tables.column_detection import ColumnRoles, find_column
from pathboost.molecules.tables.structure_columns import (
    CENTRE_SYMBOLS,
    Species,
    classify_title,
    is_ligand_title,
    list_other_columns,
)
from pathboost.molecules.tables.typed_table import build_typed_table

# The roles that take one column, besides the id and the metal. Each is a keyword of `read_dataset`.
_GUESS_BY_ROLE = {
    "charge": column_detection.guess_charge,
    "multiplicity": column_detection.guess_multiplicity,
    "oxidation_state": column_detection.guess_oxidation_state,
    "counterion": column_detection.guess_counterion,
}


def build_dataset(records: list[Record], options: ReadOptions, file_problems: list[Problem]) -> Dataset:
    """Tabulate the fields of `records`, and set each molecule's name, charge, multiplicity and values."""
    valid_records = [record for record in records if not record.error]
    columns = _collect_columns(valid_records)
    roles = _resolve_roles(valid_records, columns, options) if valid_records else ColumnRoles()
    options.resolved_id = roles.id  # later chunks use the same id column
    _assign_names(records, roles.id)
    typed = build_typed_table(
        columns,
        text_titles={*roles.smiles, *roles.other_smiles, roles.id or "", roles.counterion or ""},
        decimal_mark=options.decimal or "",
        default_mark=options.default_decimal_mark,
        default_units=options.resolved_units,
    )
    options.resolved_units |= typed.units  # later chunks use the same units
    roles = replace(roles, qualifiers=(*typed.relation_columns.values(), *typed.unit_columns.values()))
    for row, message in typed.cell_warnings:
        valid_records[row].notes.append(message)
    table = typed.frame.reindex(range(len(valid_records)))

    charge_resolver = ChargeResolver(roles, options)
    molecules = []
    for record, values in zip(valid_records, table_to_dicts(table), strict=True):
        assert record.molecule is not None
        charge = charge_resolver.resolve_charge(record, record.molecule)
        multiplicity = record.parse_field(
            roles.multiplicity, column_detection.parse_multiplicity, "a multiplicity"
        )
        molecule = replace(
            record.molecule,
            name=record.name or f"row {record.position + 1}",
            charge=charge,
            multiplicity=multiplicity or record.molecule.multiplicity,
            values=values,
        )
        molecules.append(molecule)

    problems = file_problems + [Problem("warning", cause, valid_records[0].file) for cause in typed.warnings]
    row_problems = _collect_row_problems(records)
    if not charge_resolver.is_column_trusted:
        if any(record.molecule and record.molecule.charge is None for record in valid_records):
            cause = (
                f"column {quote_value(roles.charge)} is taken for the charge of structures that state none"
            )
            problems.append(Problem("warning", cause, valid_records[0].file))
        elif any(problem.kind is ProblemKind.CHARGE_CONFLICT for problem in row_problems):
            roles = replace(roles, charge=None)
    data = Dataset(
        molecules=molecules,
        table=table,
        problems=problems + row_problems,
        roles=roles,
        origins=[Origin(record.position, record.file, record.row) for record in valid_records],
        bounds=typed.bounds,
    )
    complexes = [each for each, record in zip(molecules, valid_records, strict=True) if record.is_assembled]
    data.reading = _build_reading_record(data, options, complexes, charge_resolver.is_column_trusted)
    data.problems[:0] = _check_structure_columns(data, options) if molecules else []
    return data


def _collect_row_problems(records: list[Record]) -> list[Problem]:
    """Return the error of each dropped record, and a warning for each note of the others."""
    problems = []
    for record in records:
        if record.error:
            problems.append(record.make_problem("error", record.error))
            continue
        for note in record.notes:
            kind = (
                ProblemKind.CHARGE_CONFLICT if note.startswith(CHARGE_CONFLICT_PREFIX) else ProblemKind.OTHER
            )
            problems.append(record.make_problem("warning", note, kind))
    return problems


def _assign_names(records: list[Record], id_column: str | None) -> None:
    """Name `records` by `id_column`. Files with one name, such as "opt.out", are named by their directories."""
    records_by_stem = defaultdict(list)
    for record in records:
        if id_column and (name := record.get_text(id_column)):
            record.name = name
        elif record.stem and record.name == record.stem:
            records_by_stem[record.stem].append(record)
    for group in records_by_stem.values():
        directories = [posixpath.dirname(record.file) for record in group]
        if len(set(directories)) > 1:
            prefix_length = len(posixpath.commonpath(directories))
            for record, directory in zip(group, directories, strict=True):
                record.name = directory[prefix_length:].strip("/") or record.name


def _collect_columns(records: list[Record]) -> Columns:
    """Transpose the fields of `records` into columns, with None for a missing field.

    Titles that differ only in case are merged under the first spelling, unless one record has both.
    """
    schemas = dict.fromkeys(tuple(record.fields) for record in records)
    first_spellings: dict[str, str] = {}
    renames_by_schema = {}
    for schema in schemas:
        spellings = {title: first_spellings.setdefault(title.casefold(), title) for title in schema}
        if renames := {old: new for old, new in spellings.items() if new not in spellings}:
            renames_by_schema[schema] = renames
    for record in records if renames_by_schema else ():
        for old, new in renames_by_schema.get(tuple(record.fields), {}).items():
            record.fields[new] = record.fields.pop(old)
    titles = dict.fromkeys(chain.from_iterable(record.fields for record in records))
    if len(titles) > MAX_COLUMNS:
        raise LimitError(f"The input has {len(titles):,} different fields; the limit is {MAX_COLUMNS:,}.")
    return {title: [record.fields.get(title) for record in records] for title in titles}


def _resolve_roles(records: list[Record], columns: Columns, options: ReadOptions) -> ColumnRoles:
    """Assign each role to the column that `options` names, or guess it where the option is None."""
    titles = list(columns)
    smiles = tuple(filter(None, (find_column(title, titles) for title in options.resolved_smiles)))
    metal = find_column(options.resolved_metal_column or "", titles)
    if options.metal and not (metal or options.resolved_metal):
        available = format_list([quote_value(title) for title in titles], 20) or "none"
        raise InputError(
            f"{quote_value(options.metal)} is neither a metal, such as Ir, nor a column. The columns are: {available}."
        )
    if not options.metal and not any(record.is_assembled for record in records):
        metal = None  # the column only describes complexes that have their metal already
    titles_by_role = {
        role: options.resolve_column(role, columns, guess_column)
        for role, guess_column in _GUESS_BY_ROLE.items()
    }
    used_titles = {*smiles, metal, titles_by_role["counterion"]}
    candidates = {title: cells for title, cells in columns.items() if title not in used_titles}
    if options.resolved_other_smiles is None:
        options.resolved_other_smiles = list_other_columns(candidates)
    other_smiles = tuple(title for title in options.resolved_other_smiles if title in candidates)
    if options.resolved_id in columns and not options.id:
        id_column: str | None = options.resolved_id
    else:
        id_candidates = {title: cells for title, cells in candidates.items() if title not in other_smiles}
        id_column = options.resolve_column("id", columns, lambda _: column_detection.guess_id(id_candidates))
    return ColumnRoles(
        smiles=smiles,
        id=id_column,
        charge=titles_by_role["charge"],
        multiplicity=titles_by_role["multiplicity"],
        metal=metal,
        oxidation_state=titles_by_role["oxidation_state"],
        counterion=titles_by_role["counterion"],
        other_smiles=tuple(title for title in other_smiles if title != id_column),
    )


def _build_reading_record(
    data: Dataset, options: ReadOptions, complexes: list[Molecule], is_charge_trusted: bool
) -> dict[str, Any]:
    """Return `Dataset.reading`. Its keys are stored in model files, and must not change.

    A role is "" if it was disabled, or if a column with its title was rejected, and absent if it is to be
    guessed again. `complexes` are the molecules that were built from ligands.
    """
    roles = data.roles
    titles: Columns = {title: [] for title in data.table}
    record: dict[str, Any] = {"smiles": list(roles.smiles), "other_smiles": list(roles.other_smiles)}
    for role, guess_column in _GUESS_BY_ROLE.items():
        if getattr(roles, role) or getattr(options, role) == "" or guess_column(titles):
            record[role] = getattr(roles, role) or ""
    if not is_charge_trusted:
        record.pop("charge", None)
    is_symbol_given = bool(options.resolved_metal) and not roles.metal
    has_ignored_metal_column = is_symbol_given and guess_metal(data.table.head(200).to_dict("list"))
    if roles.metal or options.metal == "" or has_ignored_metal_column:
        record["metal_column"] = roles.metal or ""
    optional = {
        "id": roles.id,
        "metal": options.resolved_metal,
        "donors": options.resolved_donors,
        "all_charges_known": bool(complexes) and all(each.charge is not None for each in complexes),
        "oxidation_states": find_common_oxidation_states(complexes),
        "units": dict(options.resolved_units),
        "encoding": options.encoding,
        "delimiter": options.delimiter,
        "decimal": options.decimal,
    }
    record |= {key: value for key, value in optional.items() if value}
    return record if options.header_row is None else record | {"header_row": options.header_row}


def _check_structure_columns(data: Dataset, options: ReadOptions) -> list[Problem]:
    """Return warnings about unused SMILES columns, and about ligands that are bound to no metal."""
    roles = data.roles
    file = data.origins[0].file
    problems = []
    if roles.smiles and roles.other_smiles:
        inputs = data.suggest_input_columns()
        titles_by_outcome = {
            "the molecule is read from": list(roles.smiles),
            "other SMILES columns, suggested as inputs:": inputs,
            "SMILES columns that are not used:": [
                title for title in roles.other_smiles if title not in inputs
            ],
        }
        cause = "; ".join(
            f"{outcome} {format_list(list(map(quote_value, titles)), 10)}"
            for outcome, titles in titles_by_outcome.items()
            if titles
        )
        problems.append(Problem("warning", cause, file, kind=ProblemKind.UNUSED_SMILES))
    # A single ligand beside substrates is one component of a reaction, and may stay unbound.
    is_reaction = len(roles.smiles) == 1 and Species.SUBSTRATE in map(classify_title, roles.other_smiles)
    is_decided = options.metal is not None or options.reading is not None or roles.metal
    if not is_decided and not is_reaction and any(map(is_ligand_title, roles.smiles)):
        sample = data.molecules[:200]
        if 2 * sum(CENTRE_SYMBOLS.isdisjoint(molecule.metals) for molecule in sample) > len(sample):
            ligand_titles = format_list(list(map(quote_value, roles.smiles)))
            cause = (
                f"the ligands in {ligand_titles} come with no metal, so they are unbound until one is given"
            )
            problems.append(Problem("warning", cause, file, kind=ProblemKind.MISSING_METAL))
    if options.metal and not any(molecule.metals for molecule in data):
        cause = f"the metal {quote_value(options.metal)} is not bound to any structure"
        problems.append(Problem("warning", cause, file))
    return problems
