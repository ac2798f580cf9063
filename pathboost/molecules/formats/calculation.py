"""Reader for the output of Gaussian, ORCA, Q-Chem, xtb and the other programs that cclib parses.

cclib is imported only if the input has a file with one of `SUFFIXES`.
"""

import io
import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from pathboost.exceptions import InputError
from pathboost.molecules.bonds.perception import from_geometry
from pathboost.molecules.diagnostics import format_list, quote_value
from pathboost.molecules.formats import xyz
from pathboost.molecules.io.limits import check_size
from pathboost.molecules.io.records import Record, split_into_blocks
from pathboost.molecules.io.sources import Source
from pathboost.molecules.molecule import Molecule

_CHECKPOINT_SUFFIXES = (".fchk", ".fch")
SUFFIXES = (".log", ".out", ".output", ".g09", ".g16", ".qcout", ".nwo", *_CHECKPOINT_SUFFIXES)
_HEADER_SIZE = 1 << 17  # bytes searched for a program's banner
_DEBYE_PER_ATOMIC_UNIT = 2.541746
_BANNER_WORD = re.compile(r"turbomole|jaguar|gamess|molcas|number of atoms", re.I)
_BANNER = re.compile(
    r"TURBOMOLE (V|rev)|Jaguar version|GAMESS VERSION|PC GAMESS|GAMESS-UK|MOLCAS|^Number of atoms +I +\d"
)
_XTB_FILE_STEMS = ("xtbopt", "xtbtopo", "xtblast")
_XTB_INPUT = re.compile(r"coordinate file +: +(?:\S*/)?(\S+)\.\w+")
# cclib reports success if any job of a file ended normally. These are the end and the start of a job.
_JOB_MARKERS = {
    "Gaussian": ("Normal termination of Gaussian", ("Error termination", "Link1:", "Entering Link 1 ")),
    "QChem": ("Thank you very much for using Q-Chem", ("Welcome to Q-Chem", "Q-Chem fatal error")),
}
_UNCONVERGED_GEOMETRY = ("FAILED TO CONVERGE GEOMETRY", "The optimization did not converge")


def group_calculation_files(files: list[Source]) -> dict[str, list[Source]]:
    """Map the name of each output in `files` to the other structure files of the same calculation.

    These are in the output's directory: its input or final geometry, trajectory and checkpoint.
    """
    headers = {file.name: _read_header(file) for file in files if file.suffix in SUFFIXES}
    outputs = [file for file in files if file.name in headers and _is_output(headers[file.name])]
    files_by_stem = defaultdict(list)
    for file in files if outputs else ():
        if file.suffix in (".xyz", *_CHECKPOINT_SUFFIXES) or file.stem in _XTB_FILE_STEMS:
            files_by_stem[file.name.rpartition("/")[0], file.stem].append(file)
    groups: dict[str, list[Source]] = {}
    auxiliary_names: set[str] = set()
    for output in sorted(outputs, key=lambda file: file.suffix in _CHECKPOINT_SUFFIXES):
        if output.name in auxiliary_names:
            continue
        stems = [output.stem, f"{output.stem}_trj"]
        if xtb_input := _XTB_INPUT.search(headers[output.name] or ""):
            stems = [xtb_input[1], *stems, *_XTB_FILE_STEMS]
        directory = output.name.rpartition("/")[0]
        groups[output.name] = [
            file
            for stem in dict.fromkeys(stems)
            for file in files_by_stem[directory, stem]
            if file is not output
        ]
        auxiliary_names.update(file.name for file in groups[output.name])
    return groups


def _read_header(file: Source) -> str | None:
    """Return the start of `file`, or None if it is damaged. Removing NUL bytes decodes ASCII in UTF-16."""
    try:
        with file.open() as stream:
            return stream.read(_HEADER_SIZE).replace(b"\0", b"").decode("ascii", "ignore")
    except InputError:
        return None


def _is_output(header: str | None) -> bool:
    """Return whether `header` has a program's banner. A damaged file counts, so that it becomes an error row."""
    return header is None or _find_parser_class(header) is not None


def _find_parser_class(text: str) -> Any:
    from cclib.io.ccio import guess_filetype

    # `guess_filetype` is annotated with cclib's file wrapper, but only iterates over lines.
    lines: Any = [line for line in text[:_HEADER_SIZE].splitlines() if not _is_false_banner(line)]
    return guess_filetype(lines)


def _is_false_banner(line: str) -> bool:
    """Return whether `line` only mentions a word that cclib, which ignores case, takes for a program's banner."""
    return bool(_BANNER_WORD.search(line)) and not _BANNER.search(line)


def read_records(output: Source, auxiliary_files: list[Source]) -> Iterator[Record]:
    """Yield the record of `output`. It is parsed at once, as a batch of unparsed outputs could exhaust memory."""
    for _, lines in split_into_blocks(output.iter_lines(), lambda *_: False):
        yield Record(parser=_parse_output, content=("".join(lines), auxiliary_files)).parse()


def _parse_output(record: Record) -> Molecule:
    text, auxiliary_files = record.content
    data = _run_cclib(text)
    _check_completion(data, text)
    is_xtb = data.metadata["package"] == "xTB"
    charge = int(data.charge) if hasattr(data, "charge") else None
    multiplicity = int(data.mult) if hasattr(data, "mult") else None
    if is_xtb and multiplicity is None:
        multiplicity = _find_xtb_multiplicity(text)
    if np.size(getattr(data, "atomcoords", ())) and hasattr(data, "atomnos"):
        numbers, coordinates = _get_final_geometry(data)
    else:
        is_xtb_single_point = is_xtb and "GEOMETRY OPTIMIZATION" not in text
        input_files = auxiliary_files if is_xtb_single_point else []
        numbers, coordinates = _read_input_geometry(input_files, record.notes)
    homo, lumo = _find_xtb_orbital_energies(text) if is_xtb else _get_orbital_energies(data)
    properties = {
        "gap (eV)": lumo - homo,
        "HOMO (eV)": homo,
        "LUMO (eV)": lumo,
        "energy (Ha)": _get_energy(data),
        "dipole (D)": _find_dipole(data, text),
    }
    record.fields.update(
        {title: round(float(value), 8) for title, value in properties.items() if np.isfinite(value)}
    )
    if auxiliary_files:
        names = format_list([file.name.rpartition("/")[2] for file in auxiliary_files])
        record.notes.append(f"files of the same calculation are not read as further molecules: {names}")
    return from_geometry(numbers, coordinates, record.notes, charge, multiplicity)


def _run_cclib(text: str) -> Any:
    """Return the `ccData` of `text`."""
    parser_class = _find_parser_class(text)
    if parser_class is None:
        raise InputError("the file is not the output of a known quantum chemistry program")
    try:
        return parser_class(io.StringIO(text), loglevel=logging.CRITICAL).parse()
    except Exception as error:  # cclib's parsers raise arbitrary exceptions for truncated output
        raise InputError(
            f"the {parser_class.__name__} output cannot be parsed, so the calculation may have failed or not "
            f"finished (cclib: {quote_value(repr(error))})"
        ) from error


def _check_completion(data: Any, text: str) -> None:
    """Raise InputError if the last job did not end normally, or its SCF or optimization did not converge."""
    package = data.metadata["package"]
    end_marker, start_markers = _JOB_MARKERS.get(package, ("", ()))
    has_unfinished_job = any(text.rfind(marker) > text.rfind(end_marker) for marker in start_markers)
    if has_unfinished_job or not data.metadata.get("success"):
        raise InputError(f"the {package} calculation failed or did not finish: it has no normal termination")
    if not getattr(data, "optdone", True) or any(marker in text for marker in _UNCONVERGED_GEOMETRY):
        raise InputError(f"the {package} calculation failed: its geometry optimization did not converge")
    if text.rfind("SCF NOT CONVERGED") > text.rfind("SCF CONVERGED"):
        raise InputError(f"the {package} calculation failed: its last SCF did not converge")


def _get_final_geometry(data: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the atomic numbers and last coordinates, without dummy atoms."""
    if data.atomcoords[-1].shape != (len(data.atomnos), 3):
        raise InputError(
            f"the output lists {len(data.atomnos)} atoms, but {len(data.atomcoords[-1])} positions"
        )
    is_atom = (data.atomnos > 0) & (data.atomnos <= 118)
    check_size(int(is_atom.sum()))
    return data.atomnos[is_atom].astype(np.uint8), data.atomcoords[-1][is_atom]


def _read_input_geometry(files: list[Source], notes: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the geometry of the first XYZ file in `files`, for an xtb single point, which prints none."""
    for file in files:
        if file.suffix == ".xyz" and (record := next(xyz.read_records(file.iter_lines()), None)):
            molecule = record.parse().molecule
            if molecule is None or molecule.coordinates is None:
                raise InputError(f"{file.name}: {record.error}")
            notes += record.notes
            return molecule.numbers, molecule.coordinates
    raise InputError(
        "the output has no geometry; for an xtb single point, keep its XYZ file in the same directory"
    )


def _get_energy(data: Any) -> float:
    """Return the last electronic energy in hartree, at the highest level of theory, or NaN."""
    from cclib.parser.utils import convertor

    for name in ("ccenergies", "mpenergies", "scfenergies"):
        if np.size(energies := getattr(data, name, ())):
            return convertor(np.ravel(energies)[-1], "eV", "hartree")
    return np.nan


def _get_orbital_energies(data: Any) -> tuple[float, float]:
    """Return the highest occupied and the lowest unoccupied orbital energy over both spins, in eV, or NaN."""
    channels = list(zip(getattr(data, "moenergies", ()), getattr(data, "homos", ()), strict=False))
    occupied = [energies[index] for energies, index in channels if 0 <= index < len(energies)]
    unoccupied = [energies[index + 1] for energies, index in channels if index + 1 < len(energies)]
    return max(occupied, default=np.nan), min(unoccupied, default=np.nan)


def _find_last_number(pattern: str, text: str) -> float:
    matches = re.findall(pattern, text)
    return float(matches[-1]) if matches else np.nan


def _find_xtb_orbital_energies(text: str) -> tuple[float, float]:
    """Return the last HOMO and LUMO energies in eV. cclib's indices and units are wrong for xtb."""
    return (
        _find_last_number(r" (-?\d+\.\d+) \(HOMO\)", text),
        _find_last_number(r" (-?\d+\.\d+) \(LUMO\)", text),
    )


def _find_xtb_multiplicity(text: str) -> int | None:
    """Return the multiplicity of a run without `--uhf`, if it is printed or at most one orbital is half filled."""
    spin = _find_last_number(r"\n +spin +: +(\d+\.\d+)", text)
    if np.isfinite(spin):
        return round(2 * spin) + 1
    last_table = text.rpartition("Occupation ")[2].partition("(LUMO)")[0]
    occupations = np.array(re.findall(r"\n +\d+ +([012]\.\d{4}) ", last_table), float)
    unpaired_count = int((np.abs(occupations - 1) < 0.5).sum())
    return unpaired_count + 1 if len(occupations) and unpaired_count <= 1 else None


def _find_dipole(data: Any, text: str) -> float:
    """Return the magnitude of the dipole moment in debye, or NaN. cclib omits it for xtb and checkpoints."""
    if len(getattr(data, "moments", ())) > 1:
        return float(np.linalg.norm(data.moments[1]))
    if checkpoint := re.search(r"\nDipole Moment +R +N= +3 *\n((?: +-?\d\.\d+E[+-]\d+){3})", text):
        return _DEBYE_PER_ATOMIC_UNIT * float(np.linalg.norm(np.array(checkpoint[1].split(), float)))
    return _find_last_number(r"molecular dipole:.*\n(?:.*\n){1,2} +full:(?: +\S+){3} +(\d+\.\d+)", text)
