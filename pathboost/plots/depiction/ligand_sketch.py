"""An SVG drawing of one ligand, bound to a generic metal."""

from pathboost.molecules.chemistry.editing import PLACEHOLDER_METAL
from pathboost.molecules.elements import SYMBOLS
from pathboost.molecules.molecule import Molecule
from pathboost.plots.depiction.layout import compute_layout
from pathboost.plots.depiction.structure import render_formula
from pathboost.plots.depiction.svg import render_svg, scale_to_pixels


def draw_ligand(ligand: Molecule, name: str, size: tuple[int, int], dark: bool = False) -> str:
    """Draw `ligand`, whose atom 0 is the placeholder metal, with the label M on that atom."""
    layout = compute_layout(ligand)
    points, bond_length = scale_to_pixels(layout.positions, *size)
    markup = "".join(render_formula(layout.skeleton, points, bond_length, dark, colour_elements=True))
    return render_svg(name, size, [markup.replace(f">{SYMBOLS[PLACEHOLDER_METAL]}<", ">M<")])
