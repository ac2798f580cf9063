"""The registry of term families, by key.

Order matters: of several terms with identical values in the training set, a model keeps the first.
"""

import copyreg

from pathboost.paths.families import (
    electronic,
    fragments,
    geometry,
    groups,
    isomers,
    polar_orbitals,
    smiles_columns,
    sphere,
    table,
    walks,
    whole_molecule,
)
from pathboost.paths.terms import Family

FAMILIES = {
    family.key: family
    for module in (
        walks,
        table,
        whole_molecule,
        electronic,
        polar_orbitals,
        groups,
        fragments,
        isomers,
        smiles_columns,
        geometry,
        sphere,
    )
    for family in module.FAMILIES
}


def _get_family(key: str) -> Family:
    return FAMILIES[key]


# A family holds lambdas, so pickle it by key. scikit-learn pickles fitted estimators between processes.
copyreg.pickle(Family, lambda family: (_get_family, (family.key,)))
