"""Binding of each row's ligands to a metal that is given as a symbol or in a column."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain, islice

import pandas as pd
from rdkit import Chem

from pathboost.exceptions import InputError
from pathboost.molecules.chemistry.assembly import build_complex, parse_metal, summarize_ligands
from pathboost.molecules.chemistry.charges import parse_oxidation_state
from pathboost.molecules.dataset import Dataset
from pathboost.molecules.diagnostics import quote_value
from pathboost.molecules.formats.smiles import parse_smiles
from pathboost.molecules.io.donor_records import Donors, decode_donors, encode_donors
from pathboost.molecules.io.options import Columns, ReadOptions
from pathboost.molecules.io.records import Record
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.tables.column_detection import find_column, guess_oxidation_state, normalize_title
from pathboost.molecules.tables.number_parsing import cell_to_text, parse_number
from pathboost.molecules.tables.structure_columns import CENTRE_SYMBOLS, list_bracket_metals

EMPTY_CELLS = ("", "-", "none")  # lowercase
_SAMPLE_SIZE = 200
_METAL_TITLE = re.compile(
    r"(central |transition )?metal( ?(ion|atom|cent(er|re)|symbol|name|type|smiles|element))?|m|central (atom|ion)"
)
_BARE_ION = re.compile(r"\[[A-Z][a-z]?(\+\d?|\++)?\]")


@dataclass(frozen=True)
class MetalBinding:
    """The source of each row's metal and oxidation state, and the donor overrides."""

    metal: str = ""  # used where `metal_column` is absent
    metal_column: str | None = None
    oxidation_state_column: str | None = None
    donors: Donors = field(default_factory=dict)  # the result of `encode_donors`

    def get_metal(self, fields: Mapping[str, object]) -> str:
        """Return the metal of the row `fields` as written, or "" if it has none."""
        text = cell_to_text(fields.get(self.metal_column)) if self.metal_column else self.metal
        return "" if text.lower() in EMPTY_CELLS else text

    def parse_ligands(self, record: Record) -> Molecule:
        """Parse a record whose `content` is a list of SMILES, and bind them unless they hold a metal centre."""
        metal = self.get_metal(record.fields)
        ligands = extract_ligands(record.content, metal)
        if ligands is None:
            return parse_smiles(record)
        if not metal:
            record.notes.append(f"{quote_value(self.metal_column)} is empty, so the ligands are left unbound")
            return parse_smiles(record)
        return self._build_complex(record, metal, ligands)

    def parse_structure(self, parser: Callable[[Record], Molecule], record: Record) -> Molecule:
        """Parse a structure file's record with `parser`, and bind it if it is a ligand without a metal."""
        from pathboost.molecules.chemistry.rdkit_conversion import to_smiles

        molecule = parser(record)
        metal = self.get_metal(record.fields)
        if not metal or not molecule.is_chemical or not CENTRE_SYMBOLS.isdisjoint(molecule.metals):
            return molecule
        return self._build_complex(record, metal, [to_smiles(molecule)])

    def _build_complex(self, record: Record, metal: str, ligands: list[str]) -> Molecule:
        if parse_metal(metal) is None:
            raise InputError(
                f"{quote_value(metal)} in column {quote_value(self.metal_column)} is not a metal"
            )
        state = parse_state_cell(record.get_text(self.oxidation_state_column or ""))
        record.is_assembled = True
        donors = decode_donors(self.donors, ligands)
        return build_complex(metal, ligands, record.notes, donors=donors, oxidation_state=state)


def parse_state_cell(text: str) -> int | None:
    """Parse an oxidation state such as "III" or "+3", also in a spreadsheet's number format, as in "3.00E+00"."""
    number = parse_number(text)
    return parse_oxidation_state(text if number is None else cell_to_text(number))


def extract_ligands(texts: Sequence[str], metal: str) -> list[str] | None:
    """Return the SMILES in `texts` that are to be bound to `metal`, or None if they are a complex already.

    A bare ion of `metal` is removed. The iron of a ferrocenyl group is part of its ligand.
    """
    symbol = (parse_metal(metal) or ("",))[0]
    ligands = []
    for text in texts:
        if not list_bracket_metals(text):
            ligands.append(text)
            continue
        fragments = [
            fragment
            for fragment in text.split(".")
            if not (_BARE_ION.fullmatch(fragment) and list_bracket_metals(fragment) == [symbol])
        ]
        ligands.append(".".join(fragments))
        centres = {
            each for each in list_bracket_metals(ligands[-1]) if each in CENTRE_SYMBOLS or each == symbol
        }
        if centres and not (
            symbol and centres == {"Fe"} != {symbol} and _has_only_ferrocene_iron(ligands[-1])
        ):
            return None
    return ligands


def attach_metal(records: Iterable[Record], options: ReadOptions) -> Iterator[Record]:
    """Yield the unparsed `records` of one table, or of the structure files, with a parser that binds the metal."""
    records = iter(records)
    head = list(islice(records, _SAMPLE_SIZE))
    binding = _resolve_binding(head, options)
    for record in chain(head, records):
        if binding and record.parser is parse_smiles:
            record.parser = binding.parse_ligands
        elif binding and record.parser and options.metal:
            record.parser = partial(binding.parse_structure, record.parser)
        yield record


def tabulate_ligands(data: Dataset, donors: Donors) -> pd.DataFrame:
    """Return `summarize_ligands` for the rows of `data` that were bound to a metal, given these `donors`."""
    binding = MetalBinding(data.reading.get("metal", ""), data.roles.metal)
    rows = []
    for molecule in data:
        metal = binding.get_metal(molecule.values)
        texts = (cell_to_text(molecule.values.get(title)) for title in data.roles.smiles)
        ligands = extract_ligands([text for text in texts if text.lower() not in EMPTY_CELLS], metal)
        if ligands and (parsed_metal := parse_metal(metal)):
            state = parse_state_cell(cell_to_text(molecule.values.get(data.roles.oxidation_state or "")))
            rows.append((metal if state is None else f"{parsed_metal[0]}({state})", ligands))
    return summarize_ligands(rows, donors=donors)


def guess_metal(columns: Columns) -> str | None:
    """Return the first title that names a metal and whose non-blank cells are mostly metals."""
    for title, cells in columns.items():
        if _METAL_TITLE.fullmatch(normalize_title(title)):
            texts = [
                text for text in map(cell_to_text, cells[:_SAMPLE_SIZE]) if text.lower() not in EMPTY_CELLS
            ]
            if 2 * sum(parse_metal(text) is not None for text in texts) >= max(1, len(texts)):
                return title
    return None


def _resolve_binding(head: list[Record], options: ReadOptions) -> MetalBinding | None:
    """Decide from the first records where the metal comes from, and store the choice in `options`."""
    titles = list(dict.fromkeys(title for record in head for title in record.fields))
    columns = {title: [record.fields.get(title) for record in head] for title in titles}
    metal = ""
    metal_column = None
    if options.metal and options.metal not in titles and parse_metal(options.metal):
        metal = options.metal
    elif options.metal:
        metal_column = find_column(options.metal, titles) or options.metal
    elif options.metal is None:
        recorded_column = options.get_recorded("metal_column")
        if recorded_column != "":
            metal_column = find_column(recorded_column or "", titles) or guess_metal(columns)
        metal = "" if metal_column else options.get_recorded("metal") or ""
    if not head or not (metal or metal_column):
        return None
    options.resolved_metal = metal or options.resolved_metal
    options.resolved_metal_column = metal_column or options.resolved_metal_column
    options.resolved_donors = (options.get_recorded("donors") or {}) | encode_donors(options.donors or {})
    if options.oxidation_state:  # it may belong to another table, so the data set builder validates it
        state_column = find_column(options.oxidation_state, titles)
    else:
        state_column = options.resolve_column("oxidation_state", columns, guess_oxidation_state)
    return MetalBinding(metal, metal_column, state_column, options.resolved_donors)


@lru_cache(maxsize=1024)
def _has_only_ferrocene_iron(smiles: str) -> bool:
    """Return whether `smiles` has two five-carbon rings per iron atom, and iron is bonded only to carbon."""
    mol = Chem.MolFromSmiles(smiles, sanitize=False)
    irons = [atom for atom in mol.GetAtoms() if atom.GetSymbol() == "Fe"] if mol else []
    if not irons or any(other.GetSymbol() != "C" for atom in irons for other in atom.GetNeighbors()):
        return False
    ring_count = len(mol.GetSubstructMatches(Chem.MolFromSmarts("[#6]1~[#6]~[#6]~[#6]~[#6]~1")))
    return ring_count >= 2 * len(irons)
