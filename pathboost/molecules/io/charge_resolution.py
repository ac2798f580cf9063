"""Resolution of each row's charge from its structure and its charge, oxidation-state and counter-ion columns."""

from collections import Counter, defaultdict
from dataclasses import replace

from pathboost.molecules.chemistry.charges import (
    CHARGE_CONFLICT_PREFIX,
    compute_ligand_charges,
    find_unusual_oxidation_states,
    resolve_charge,
    select_charge,
)
from pathboost.molecules.dataset import Dataset
from pathboost.molecules.diagnostics import Problem, ProblemKind, quote_value
from pathboost.molecules.io.binding import parse_state_cell
from pathboost.molecules.io.options import ReadOptions
from pathboost.molecules.io.records import Record
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.tables.column_detection import ColumnRoles, parse_charge
from pathboost.molecules.tables.structure_columns import CENTRE_SYMBOLS, is_ligand_title

_CHARGE_ROLES = ("charge", "oxidation_state", "counterion")
_MAX_STATE_SAMPLE_SIZE = 2000


class ChargeResolver:
    """Resolves the charge of each row of a table with these `roles`."""

    def __init__(self, roles: ColumnRoles, options: ReadOptions) -> None:
        self.roles = roles
        # A guessed one-letter title, such as "Q", may be another quantity, so it never overrides a structure.
        is_requested = options.charge or roles.charge == options.get_recorded("charge")
        self.is_column_trusted = bool(is_requested) or len(roles.charge or "") != 1
        self._has_ligand_columns = any(map(is_ligand_title, roles.smiles))
        # The recorded oxidation states must not change a row that the recorded table could have held as it is.
        recorded_roles = [role for role in _CHARGE_ROLES if options.get_recorded(role)]
        lacks_columns = recorded_roles and not any(getattr(roles, role) for role in recorded_roles)
        uses_recorded_states = lacks_columns or options.get_recorded("all_charges_known")
        self._default_states = (uses_recorded_states and options.get_recorded("oxidation_states")) or {}

    def resolve_charge(self, record: Record, molecule: Molecule) -> int | None:
        """Return the charge of `molecule`, and add each conflict between its sources to `record.notes`."""
        roles = self.roles
        stated = record.parse_field(roles.charge, parse_charge, "a charge")
        state = record.parse_field(roles.oxidation_state, parse_state_cell, "an oxidation state")
        counter_ions = record.get_text(roles.counterion) if roles.counterion else ""
        if not self.is_column_trusted and None not in (stated, molecule.charge) and stated != molecule.charge:
            record.notes.append(
                f"{CHARGE_CONFLICT_PREFIX}column {quote_value(roles.charge)} gives {stated}, but the structure "
                f"gives {molecule.charge}, which is used; if that column is the charge, select it as such"
            )
            stated = None
        if record.is_assembled:
            state = None  # `build_complex` has applied it
            if molecule.charge == 0:  # unlike the 0 of a SMILES, this one is evidence
                stated = select_charge({"the stated charge": stated, "the oxidation state": 0}, record.notes)
        elif (
            self._has_ligand_columns
            and (stated is not None or counter_ions)
            and CENTRE_SYMBOLS.isdisjoint(molecule.metals)
        ):
            molecule = replace(molecule, charge=None)  # the sum over unbound ligands omits the metal
        charge = molecule.charge if stated is None else stated
        if counter_ions or state is not None or molecule.charge not in (None, charge):
            charge = resolve_charge(
                molecule, record.notes, stated=stated, counter_ions=counter_ions, oxidation_state=state
            )
        if charge is None and record.is_assembled and (metal := molecule.metals[0]) in self._default_states:
            state = self._default_states[metal]
            charge = resolve_charge(molecule, [], oxidation_state=state)
            record.notes.append(
                f"no charge is given, so it is taken as {charge}, from the oxidation state {state} that {metal} "
                "mostly had in the training data"
            )
        return charge


def find_common_oxidation_states(complexes: list[Molecule]) -> dict[str, int]:
    """Return the most frequent oxidation state of each metal, among the `complexes` with a known charge."""
    sample = [molecule for molecule in complexes if molecule.charge is not None]
    sample = sample[:: 1 + len(sample) // _MAX_STATE_SAMPLE_SIZE]
    counts: dict[str, Counter[int]] = defaultdict(Counter)
    for molecule, ligand_charge in zip(sample, compute_ligand_charges(sample) if sample else (), strict=True):
        counts[molecule.metals[0]][(molecule.charge or 0) - int(ligand_charge)] += 1
    return {metal: states.most_common(1)[0][0] for metal, states in counts.items()}


def find_oxidation_state_problems(data: Dataset) -> list[Problem]:
    """Return a warning for each molecule whose charge implies an unusual oxidation state."""
    cause = "{} is an unusual oxidation state; check the charge and the ligands"
    return [
        data.make_problem(row, "warning", cause.format(label), ProblemKind.OXIDATION_STATE)
        for row, label in enumerate(find_unusual_oxidation_states(data.molecules))
        if label
    ]
