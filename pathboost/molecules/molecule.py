"""`Molecule`: the graph representation to which every file format and notation is converted."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from pathboost.molecules.elements import IS_METAL, SYMBOLS

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True, eq=False, slots=True, repr=False)
class Molecule:
    """A molecular graph. It stores no bond orders or atom charges, because those depend on the notation.

    Attributes
    ----------
    numbers : uint8 array, shape (n,)
        Atomic numbers. Every hydrogen is an atom. All 0 in a graph that is not a molecule.
    bonds : int32 array, shape (m, 2)
        Each bond once, as two different atom indices.
    coordinates : float64 array, shape (n, 3), or None
        A real 3D geometry in ångström, never a 2D sketch. NaN for an atom that the file left implicit.
    charge, multiplicity : int or None
        Of the whole molecule; None when unknown.
    name : str
        Its id in the data set.
    values : mapping
        Its row of the table. A model reads only the columns that its parameters name.
    labels : tuple of str, or None
        In a graph that is not a molecule, one opaque label per node in place of the element.
    node_attributes, edge_attributes : mapping from name to array of shape (n,) or (m,)
        float64 with NaN for a missing number, or str for a category.
    trans_pairs : int32 array, shape (k, 3), or None
        Rows (donor, metal, donor) of the donors that a stereo mark states to be trans. None for an unknown
        isomer, and where `coordinates` determine it; `find_trans_pairs` covers both sources.
    notes : tuple of str
        How the reader changed the input, such as the counter-ions that it set aside.

    Examples
    --------
    >>> import numpy as np
    >>> from pathboost import Molecule
    >>> molecule = Molecule(
    ...     numbers=np.array([79, 17, 17], np.uint8), bonds=np.array([[0, 1], [0, 2]], np.int32), charge=-1
    ... )
    >>> molecule.formula, molecule.metals, molecule.donors
    ('AuCl2', ['Au'], ['Cl', 'Cl'])
    """

    numbers: np.ndarray
    bonds: np.ndarray
    coordinates: np.ndarray | None = None
    charge: int | None = None
    multiplicity: int | None = None
    name: str = ""
    values: Mapping[str, Any] = field(default_factory=dict)
    labels: tuple[str, ...] | None = None
    node_attributes: Mapping[str, np.ndarray] = field(default_factory=dict)
    edge_attributes: Mapping[str, np.ndarray] = field(default_factory=dict)
    trans_pairs: np.ndarray | None = None
    notes: tuple[str, ...] = ()

    @property
    def n_atoms(self) -> int:
        """The number of atoms, including hydrogens."""
        return len(self.numbers)

    @property
    def is_chemical(self) -> bool:
        """False for a graph whose nodes are not atoms."""
        return self.labels is None

    @property
    def elements(self) -> list[str]:
        """The symbol of each atom, or the label of each node."""
        return [SYMBOLS[z] for z in self.numbers.tolist()] if self.labels is None else list(self.labels)

    @property
    def formula(self) -> str:
        """The formula in Hill order, without the charge. Empty for a graph that is not a molecule."""
        counts = Counter(self.elements if self.is_chemical else ())
        leading = [symbol for symbol in "CH" if symbol in counts] if "C" in counts else []
        order = leading + sorted(counts.keys() - set(leading))
        return "".join(symbol + (str(counts[symbol]) if counts[symbol] > 1 else "") for symbol in order)

    @property
    def metal_atoms(self) -> np.ndarray:
        """The indices of the metal atoms."""
        return np.flatnonzero(IS_METAL[self.numbers])

    @property
    def metals(self) -> list[str]:
        """One symbol per metal atom."""
        return [SYMBOLS[z] for z in self.numbers[self.metal_atoms].tolist()]

    @property
    def donors(self) -> list[str]:
        """The sorted symbols of the atoms bonded to the first metal."""
        metals = self.metal_atoms[:1]
        return sorted(SYMBOLS[self.numbers[atom]] for metal in metals for atom in self.neighbours(metal))

    def neighbours(self, atom: int) -> np.ndarray:
        """Return the atoms bonded to one atom.

        Parameters
        ----------
        atom : int
            An atom index.

        Returns
        -------
        ndarray of int
            The indices of its neighbours, in the order of `bonds`.

        Examples
        --------
        >>> from pathboost.molecules.io.convert import as_molecule
        >>> as_molecule("O=C=O").neighbours(1).tolist()
        [0, 2]
        """
        return self.bonds[:, ::-1][self.bonds == atom]

    def to_networkx(self) -> nx.Graph:
        """Convert the molecule to a networkx graph.

        Returns
        -------
        networkx.Graph
            Nodes 0 to n - 1, including hydrogens, each with an "element" and its `node_attributes`.
            Edges carry their `edge_attributes`.

        Examples
        --------
        >>> from pathboost.molecules.io.convert import as_molecule
        >>> dict(as_molecule("O").to_networkx().nodes(data="element"))
        {0: 'O', 1: 'H', 2: 'H'}
        """
        import networkx as nx

        graph = nx.Graph(name=self.name)
        for atom, element in enumerate(self.elements):
            graph.add_nodes_from(
                [(atom, _get_attribute_row(self.node_attributes, atom) | {"element": element})]
            )
        for index, (first, second) in enumerate(self.bonds.tolist()):
            graph.add_edges_from([(first, second, _get_attribute_row(self.edge_attributes, index))])
        return graph

    def __repr__(self) -> str:
        return f"Molecule({self.name!r}, {self.formula or f'{self.n_atoms} nodes'})"


def _get_attribute_row(attributes: Mapping[str, np.ndarray], index: int) -> dict[str, Any]:
    return {name: column.item(index) for name, column in attributes.items()}
