"""Which complexes to compute: families with the right electron count for a closed shell, filled at random."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import ligands as ligand_library
import numpy as np

MAX_ATOMS = 36

_LEG_VECTORS = [(0.82 * np.cos(angle), 0.82 * np.sin(angle), -0.57) for angle in np.radians([0, 120, 240])]
SITE_VECTORS = {
    "linear": np.array([(1.0, 0, 0), (-1, 0, 0)]),
    "square planar": np.array([(1.0, 0, 0), (0, 1, 0), (-1, 0, 0), (0, -1, 0)]),
    "tetrahedral": np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]) / np.sqrt(3),
    "octahedral": np.vstack([np.eye(3), -np.eye(3)]),
    "half-sandwich": np.array([(0, 0, 1), *_LEG_VECTORS]),
}

ACCEPTORS = (*ligand_library.CARBONYL_LIKE, "CO", "CO", "PMe3", "PH3", "dmpe")
NITROGEN = tuple(ligand_library.NITROGEN)
NEUTRAL = (*ligand_library.CARBONYL_LIKE, *ligand_library.SOFT, *NITROGEN, "NH3", "PMe3", "4-Brpy")
HALIDES = (*ligand_library.HALIDES, "Cl", "Cl", "Br")
STRONG_ANIONS = tuple(ligand_library.STRONG_ANIONS)
ANIONS = (*HALIDES, *STRONG_ANIONS, *ligand_library.OTHER_ANIONS)
ANY = (*NEUTRAL, *ligand_library.WEAK, *ANIONS)
HARD = (*NITROGEN, "H2O", *HALIDES, *ligand_library.OTHER_ANIONS, "S2CNMe2", "CN")
STRONG_FIELD = (*ACCEPTORS, "CN", "CN", "IMe", "bpy", "dab")


@dataclass(frozen=True)
class Family:
    """`pools` gives the ligands in order, one draw from each; the last pool fills the remaining corners."""

    metals: tuple[str, ...]
    oxidation_state: int
    geometry: str
    pools: tuple[tuple[str, ...], ...]
    count: int
    charges: tuple[int, ...] = (-1, 0, 1)


_CO = ("CO",)
_LOW_SPIN = (*STRONG_ANIONS, *STRONG_ANIONS, *ligand_library.SOFT, *HALIDES, *ligand_library.OTHER_ANIONS)
FAMILIES = [
    # d8, square planar. Nickel(II) gets a strong-field ligand, without which it would be high-spin.
    Family(("Ni",), 2, "square planar", (NITROGEN, STRONG_ANIONS, _LOW_SPIN + NITROGEN), 285),
    Family(("Ni",), 2, "square planar", (tuple(ligand_library.BROMINATED), STRONG_ANIONS, _LOW_SPIN), 58),
    Family(("Ni",), 2, "square planar", ((*ligand_library.SOFT, *STRONG_ANIONS), _LOW_SPIN), 90),
    Family(("Pd", "Pt"), 2, "square planar", (NEUTRAL, ANY), 290, (-1, 0, 1, 2)),
    Family(("Rh", "Ir"), 1, "square planar", (ACCEPTORS, NEUTRAL, (*NEUTRAL, *HALIDES, "acac", "Me")), 110),
    Family(("Au",), 3, "square planar", ((*NITROGEN, *ANIONS), (*HALIDES, "Me", "CN", "CF3")), 55),
    # d10, tetrahedral or linear.
    Family(("Ni",), 0, "tetrahedral", (ACCEPTORS, ACCEPTORS, (*ACCEPTORS, "bpy", "dab", "py", "IMe")), 55),
    Family(("Cu",), 1, "tetrahedral", (NEUTRAL, (*NEUTRAL, "Cl", "Br", "I", "CN", "NCS")), 55, (0, 1)),
    Family(("Zn",), 2, "tetrahedral", (HARD,), 100),
    Family(("Cu", "Ag", "Au"), 1, "linear", (NEUTRAL, ANY), 135),
    # Low-spin d6, octahedral or half-sandwich.
    Family(("Cr", "Mo", "W"), 0, "octahedral", (_CO, _CO, _CO, _CO, NEUTRAL), 105, (0,)),
    Family(("Mn", "Re"), 1, "octahedral", (_CO, _CO, _CO, NEUTRAL, (*NEUTRAL, *HALIDES, "Me")), 80, (0, 1)),
    Family(("Fe",), 2, "octahedral", (STRONG_FIELD, STRONG_FIELD, (*STRONG_FIELD, "H", "Cl", "Br")), 45),
    Family(("Ru",), 2, "octahedral", (ACCEPTORS, NEUTRAL, ANY), 60, (0, 1, 2)),
    Family(("Co",), 3, "octahedral", (("NH3", "en"), ("NH3", "en", "CN", "NO2", "Cl", "ox", "gly")), 45),
    Family(("Rh", "Ir"), 3, "octahedral", (NEUTRAL, ANY), 60),
    Family(("Fe", "Ru"), 2, "half-sandwich", (("Cp",), ACCEPTORS, ANY), 55, (0, 1)),
    Family(("Ru",), 2, "half-sandwich", (("C6H6",), HALIDES, ANY), 25, (0, 1)),
    Family(("Mn", "Re"), 1, "half-sandwich", (("Cp",), _CO, NEUTRAL), 25, (0,)),
]


@dataclass(frozen=True)
class Complex:
    """`ligand_sites` holds, for each ligand, the corners of the polyhedron that it takes."""

    metal: str
    oxidation_state: int
    geometry: str
    ligands: tuple[str, ...]
    ligand_sites: tuple[tuple[int, ...], ...]

    @property
    def charge(self) -> int:
        return self.oxidation_state + sum(map(ligand_library.get_charge, self.ligands))

    @property
    def name(self) -> str:
        """Such as trans-[Pt(Cl)2(NH3)2]. Isomers that cis, trans, fac and mer cannot tell apart share it."""
        counts = sorted(
            Counter(self.ligands).items(), key=lambda item: (item[0] not in ligand_library.RINGS, item[0])
        )
        formula = "".join(f"({ligand}){count if count > 1 else ''}" for ligand, count in counts)
        prefixes = [prefix for ligand, _ in counts if (prefix := self._get_isomer_prefix(ligand))]
        prefix = ",".join(prefixes if len(set(prefixes)) > 1 else prefixes[:1])
        sign = {-1: "-", 0: "", 1: "+", 2: "2+"}[self.charge]
        return f"{prefix}{'-' if prefix else ''}[{self.metal}{formula}]{sign}"

    def _get_isomer_prefix(self, ligand: str) -> str:
        octahedral = self.geometry == "octahedral"
        has_isomers = octahedral or (self.geometry == "square planar" and len(self.ligands) == 4)
        if not has_isomers or ligand_library.count_sites(ligand) > 1:
            return ""
        occupied_sites = [
            site_indices[0]
            for other, site_indices in zip(self.ligands, self.ligand_sites, strict=True)
            if other == ligand
        ]
        site_vectors = SITE_VECTORS[self.geometry][occupied_sites]
        opposite = bool((site_vectors @ site_vectors.T < -0.9).any())
        if len(occupied_sites) == 2:
            return "trans" if opposite else "cis"
        return ("mer" if opposite else "fac") if len(occupied_sites) == 3 and octahedral else ""


def enumerate_complexes() -> list[Complex]:
    """Every complex to compute, always the same ones in the same shuffled order."""
    chosen: dict[str, Complex] = {}
    for seed, family in enumerate(FAMILIES):
        target_count = len(chosen) + family.count
        for candidate in _generate_candidates(family, random.Random(seed)):
            chosen.setdefault(candidate.name, candidate)
            if len(chosen) == target_count:
                break
    return random.Random(0).sample(list(chosen.values()), len(chosen))


def _generate_candidates(family: Family, rng: random.Random) -> Iterator[Complex]:
    site_vectors = SITE_VECTORS[family.geometry]
    while True:
        ligands = _draw_ligands(family, rng)
        if (
            sum(map(ligand_library.count_sites, ligands)) != len(site_vectors)
            or sum(map(ligand_library.count_atoms, ligands)) >= MAX_ATOMS
        ):
            continue
        charge = family.oxidation_state + sum(map(ligand_library.get_charge, ligands))
        # Two ions in three are passed over, since most complexes that chemists isolate are neutral.
        if charge not in family.charges or (charge and rng.random() < 2 / 3):
            continue
        metal = rng.choice(family.metals)
        for _ in range(3):  # Several arrangements of one set of ligands give pairs of isomers.
            free = list(range(len(site_vectors)))
            fixed = int(ligands[0] in ligand_library.RINGS)
            order = iter(free[:fixed] + rng.sample(free[fixed:], len(free) - fixed))
            ligand_sites = tuple(
                tuple(next(order) for _ in range(ligand_library.count_sites(ligand))) for ligand in ligands
            )
            if all(
                site_vectors[site_indices[0]] @ site_vectors[site_indices[-1]] > -0.9
                for site_indices in ligand_sites
            ):
                yield Complex(metal, family.oxidation_state, family.geometry, ligands, ligand_sites)


def _draw_ligands(family: Family, rng: random.Random) -> tuple[str, ...]:
    ligands: list[str] = []
    while sum(map(ligand_library.count_sites, ligands)) < len(SITE_VECTORS[family.geometry]):
        pool = family.pools[min(len(ligands), len(family.pools) - 1)]
        repeats = [ligand for ligand in ligands if ligand in pool]
        ligands.append(rng.choice(repeats if repeats and rng.random() < 0.6 else pool))
    return tuple(ligands)
