"""The arguments and options that several commands share."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

Files = Annotated[list[Path], Argument(help="Structures and tables.", exists=True)]
ModelFile = Annotated[Path, Argument(help="A saved model.", exists=True, dir_okay=False)]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]

Smiles = Annotated[list[str] | None, Option(help="The SMILES column; repeat it for one column per ligand.")]
Id = Annotated[str | None, Option(help="The id column; '' for none.")]
Charge = Annotated[str | None, Option(help="The charge column; '' for none.")]
Multiplicity = Annotated[str | None, Option(help="The multiplicity column; '' for none.")]
_METAL_HELP = "The metal to bind each row's ligands to: a symbol such as Ir, or a column; '' for none."
Metal = Annotated[str | None, Option("--metal", help=_METAL_HELP)]
LigandMetal = Annotated[str | None, Option("--ligand-metal", help=_METAL_HELP)]  # where --metal is a filter
OxidationState = Annotated[str | None, Option(help="The oxidation-state column; '' for none.")]
Counterion = Annotated[str | None, Option(help="The counter-ion column; '' for none.")]
Donors = Annotated[
    list[str] | None,
    Option(metavar="SMILES=I,J", help="A ligand's donor atoms, counted from 0 in its SMILES; repeatable."),
]
Encoding = Annotated[str | None, Option(help="The text encoding, such as cp932. By default, detected.")]
Delimiter = Annotated[str | None, Option(help="The character between cells, or 'tab'. By default, detected.")]
Decimal = Annotated[str | None, Option(help="The decimal mark, '.' or ','. By default, detected.")]
HeaderRow = Annotated[
    int | None, Option(min=0, help="The line of the column titles, from 1; 0 for none. By default, detected.")
]
JoinByPosition = Annotated[
    bool, Option("--join-by-position", help="Pair rows and structures in order, if they share no id.")
]

Strict = Annotated[bool, Option("--strict", help="Exit with code 3 if any row could not be used.")]
Jobs = Annotated[int | None, Option(min=1, help="Cores to use. By default, all.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on this Dask cluster: tcp://HOST:8786.")
]


MISSING_METAL_HINT = (
    "The ligands have no metal. Give it with --metal Ir (a symbol or a column), "
    "or keep them unbound with --metal ''."
)


def build_read_options(
    smiles: list[str] | None,
    id: str | None,
    charge: str | None,
    multiplicity: str | None,
    by_position: bool,
    *,
    metal: str | None = None,
    oxidation_state: str | None = None,
    counterion: str | None = None,
    donors: list[str] | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
) -> dict[str, Any]:
    """Return the options that were given, as keyword arguments for `read_dataset`."""
    options = {
        "smiles": smiles or None,
        "id": id,
        "charge": charge,
        "multiplicity": multiplicity,
        "join_by_position": by_position or None,
        "metal": metal,
        "oxidation_state": oxidation_state,
        "counterion": counterion,
        "donors": dict(map(_parse_donors, donors)) if donors else None,
        "encoding": encoding,
        "delimiter": delimiter,
        "decimal": decimal,
        "header_row": header_row,
    }
    return {name: value for name, value in options.items() if value is not None}


def _parse_donors(text: str) -> tuple[str, list[int]]:
    """Split "NCCN=0,3" into the SMILES and the atom indices."""
    match = re.fullmatch(r"(.+)=([\d, ]*)", text)
    if match is None:
        raise BadParameter(
            f"Expected a SMILES and indices, as in NCCN=0,3, not {text!r}.", param_hint="--donors"
        )
    return match[1], [int(index) for index in re.findall(r"\d+", match[2])]
