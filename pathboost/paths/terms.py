"""Terms and their families. A term has a readable name, a value per molecule, and atoms that it covers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum
from typing import NamedTuple

from pathboost.paths.graphs import Graphs
from pathboost.paths.search import Label, Search

type Formatter = Callable[[Sequence[str]], str]  # from the names of a term's labels to text


class TermKind(StrEnum):
    """The category of a term. The values are the text in the `kind` column of public tables."""

    METAL_PATH = "metal path"
    SHARED_PATH = "shared path"
    LIGAND_PATH = "ligand path"
    RING = "ring"
    CHELATE_RING = "chelate ring"
    ATOM_ENVIRONMENT = "atom environment"
    DONOR_SET = "donor set"
    DONOR_PAIR = "donor pair"
    METAL_PROPERTY = "metal property"
    PI_SYSTEM = "π system"
    BOND_LENGTH = "bond length"
    ANGLE = "angle"
    COORDINATION_SPHERE = "coordination sphere"
    TABLE_COLUMN = "table column"
    WHOLE_MOLECULE = "whole molecule"
    GRAPH_ATTRIBUTE = "graph attribute"
    PAIR = "pair"


PATH_KINDS = frozenset({TermKind.METAL_PATH, TermKind.SHARED_PATH, TermKind.LIGAND_PATH})
RING_KINDS = frozenset({TermKind.RING, TermKind.CHELATE_RING})


class Descriptor(Enum):
    """The terms that other code looks up, each identified by its family key and label in model files."""

    COORDINATION_NUMBER = ("metal", "coordination number")
    OXIDATION_STATE = ("metal", "oxidation state")
    D_ELECTRON_COUNT = ("metal", "d-electron count")
    CHARGE = ("molecule", "charge")
    MULTIPLICITY = ("molecule", "multiplicity")

    def __init__(self, family_key: str, label: str) -> None:
        self.family_key = family_key
        self.label = label


@dataclass(frozen=True, kw_only=True)
class Family:
    """A set of terms that are found and named in the same way."""

    key: str  # identifies the family in model files, so it must never change
    kind: TermKind
    search: Callable[[Graphs], Search]
    format_name: Formatter = "".join
    description: str | Formatter  # a noun phrase; in a string, {} stands for the term's name
    measurement: str | None = None  # the axis title of a measured value; None if the value is a count
    has_scoped_effects: bool = True  # whether each metal or other class of molecules may correct the effect
    is_metal_specific: bool = (
        False  # whether the labels name a metal, so that only its complexes have the term
    )
    needs_coordinates: bool = False

    @property
    def is_count(self) -> bool:
        """Whether values are counts. An absent count is 0, whereas an absent measurement is unknown."""
        return self.measurement is None


class _PairFamily(Family):
    """The family of pair terms. It is a subclass because a `Family` is pickled as its key in the registry."""


def _refuse_search(_: Graphs) -> Search:
    raise TypeError("a pair term has no search: `Vocabulary` computes it from its members")


PAIR_FAMILY = _PairFamily(
    key="pair",
    kind=TermKind.PAIR,
    search=_refuse_search,
    description="the interaction {}",
    measurement="product",
    has_scoped_effects=False,
)


class Factor(NamedTuple):
    """A function of one term that is 0 until its value passes `threshold` in the direction `side`, then 1."""

    term: Term
    side: int  # 1 for above the threshold, -1 for below
    threshold: float
    span: float  # 0 for a step; a ramp reaches 1 at this distance from the threshold

    @property
    def name(self) -> str:
        """The term's name and its condition, such as "Pt-N", "Pt-N ≥ 2" or "charge > 0.5"."""
        name = self.term.name
        if self.span and self.term.is_count:
            return f"number of {name}"
        if self.span:
            return f"{name} {'above' if self.side > 0 else 'below'} {self.threshold:.5g}"
        if self.term.is_count:
            return name if self.threshold < 1 else f"{name} ≥ {int(self.threshold) + 1}"
        return f"{name} {'>' if self.side > 0 else '<'} {self.threshold:.5g}"


@dataclass(frozen=True)
class Term:
    """A path, ring, donor pair or quantity that a model can use, or a pair of these.

    Attributes
    ----------
    family : Family
        How the term is found and named.
    labels : tuple of Label
        The parts of its name, such as the atoms of a path. A pair has none.
    factors : tuple of Factor
        For a pair, the two functions of other terms whose product is its value.

    Examples
    --------
    >>> from pathboost import PathBoostRegressor
    >>> model = PathBoostRegressor("classic", n_iter=3).fit(["Cl[Pt]Cl", "Br[Pt]Cl"] * 3, [1, 2] * 3)
    >>> term = model.term("Pt-Br")
    >>> term.kind, term.parent, term.description
    ('metal path', 'Pt', 'the path Pt-Br leaving the metal')
    """

    family: Family
    labels: tuple[Label, ...]
    factors: tuple[Factor, ...] = ()

    @property
    def name(self) -> str:
        """The name in tables, such as "Pt-N-C"."""
        if self.factors:
            return " × ".join(factor.name for factor in self.factors)
        return self.family.format_name([label.name for label in self.labels])

    @property
    def kind(self) -> str:
        """The category as display text, such as "metal path"."""
        return self.family.kind.value

    @property
    def description(self) -> str:
        """A noun phrase that explains the term."""
        description = self.family.description
        if isinstance(description, str):
            return description.format(self.name)
        return description([label.name for label in self.labels])

    @property
    def quantity(self) -> str:
        """What the term's value measures, as an axis title."""
        return self.family.measurement or "count"

    @property
    def elements(self) -> tuple[str, ...]:
        """The elements in the name, in order. "M" is any metal."""
        return tuple(label.element for label in self.labels if label.element)

    @property
    def prefixes(self) -> list[Term]:
        """The term itself and then, for a path, each shorter prefix."""
        if not self.is_path:
            return [self]
        return [Term(self.family, self.labels[:length]) for length in range(len(self.labels), 0, -1)]

    @property
    def parent(self) -> str:
        """The name of the path that this one extends by one atom, or "" if there is none."""
        return Term(self.family, self.labels[:-1]).name if self.is_path and len(self.labels) > 1 else ""

    @property
    def members(self) -> tuple[Term, ...]:
        """The two terms of a pair. Any other term has none."""
        return tuple(factor.term for factor in self.factors)

    @property
    def is_pair(self) -> bool:
        """Whether the term is the interaction of two other terms."""
        return bool(self.factors)

    @property
    def is_path(self) -> bool:
        """Whether the labels are a chain of bonded atoms."""
        return self.family.kind in PATH_KINDS

    @property
    def is_ring(self) -> bool:
        """Whether the labels are a ligand ring or a chelate ring."""
        return self.family.kind in RING_KINDS

    @property
    def is_bare_metal(self) -> bool:
        """Whether the term is a path that consists of a metal alone."""
        return self.family.kind in (TermKind.METAL_PATH, TermKind.SHARED_PATH) and len(self.labels) == 1

    @property
    def is_count(self) -> bool:
        """Whether the value is a number of occurrences."""
        return self.family.is_count

    def __repr__(self) -> str:
        return f"Term({self.name!r})"
