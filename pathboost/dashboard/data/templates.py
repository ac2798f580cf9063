"""Downloadable CSV templates, one for each table layout that the reader accepts."""

from typing import NamedTuple

import streamlit as st

from pathboost.dashboard.widgets import show_download_button


class Template(NamedTuple):
    """A small table whose values are placeholders."""

    label: str
    description: str
    content: str


TEMPLATES = (
    Template(
        label="Whole complexes",
        description="One SMILES per complex or molecule. A mark such as @SP1 tells cis from trans.",
        content="""\
name,SMILES,charge,gap (eV)
cisplatin,Cl[Pt@SP1](Cl)([NH3])[NH3],0,1.5
transplatin,Cl[Pt@SP2](Cl)([NH3])[NH3],0,2.5
AuCl(PMe3),Cl[Au]P(C)(C)C,0,3.5
""",
    ),
    Template(
        label="A column per ligand",
        description="The metal, each ligand as a free molecule or anion, and any counter-ion.",
        content="""\
name,metal,oxidation state,L1,L2,L3,counterion,solvent,emission (nm),DOI
Ir(ppy)3,Ir,3,[c-]1ccccc1-c1ccccn1,[c-]1ccccc1-c1ccccn1,[c-]1ccccc1-c1ccccn1,,CH2Cl2,500,paper 1
[Ir(ppy)2(bpy)]PF6,Ir,3,[c-]1ccccc1-c1ccccn1,[c-]1ccccc1-c1ccccn1,c1ccc(-c2ccccn2)nc1,PF6,CH3CN,550,paper 1
[Ru(bpy)3]Cl2,Ru,2,c1ccc(-c2ccccn2)nc1,c1ccc(-c2ccccn2)nc1,c1ccc(-c2ccccn2)nc1,2[Cl-],H2O,600,paper 2
""",
    ),
    Template(
        label="Ligands in one column",
        description="The metal, and its ligands joined by dots.",
        content="""\
name,metal,ligands,logK
[Cu(en)2]2+,Cu(II),NCCN.NCCN,1.5
[Ni(en)3]2+,Ni(II),NCCN.NCCN.NCCN,2.5
PtCl2(en),Pt(II),NCCN.[Cl-].[Cl-],3.5
""",
    ),
    Template(
        label="Reactions",
        description="A SMILES column for the catalyst, and one for each substrate or solvent.",
        content="""\
catalyst SMILES,substrate SMILES,solvent SMILES,temperature (K),yield (%)
Cl[Pd](Cl)(P(C)(C)C)P(C)(C)C,Brc1ccccc1,C1CCOC1,298,25
Cl[Pd](Cl)(P(C)(C)C)P(C)(C)C,Brc1cccnc1,Cc1ccccc1,353,50
Cl[Ni](Cl)(P(C)(C)C)P(C)(C)C,Brc1ccccc1,C1CCOC1,298,75
""",
    ),
    Template(
        label="Bounds and units",
        description="Measured values with < or >, an uncertainty, or a unit of their own.",
        content="""\
name,SMILES,IC50 (uM)
AuCl(PMe3),Cl[Au]P(C)(C)C,1.5 +/- 0.2
AuBr(PMe3),Br[Au]P(C)(C)C,250 nM
AuI(PMe3),I[Au]P(C)(C)C,>100
""",
    ),
    Template(
        label="With structure files",
        description="Values for XYZ, SDF, MOL2 or CIF files. Each id is the name of a file or of its folder.",
        content="""\
id,charge,multiplicity,gap (eV)
complex_1,0,1,1.5
complex_2,1,2,2.5
complex_3,-1,1,3.5
""",
    ),
)


def show_templates() -> None:
    """Show a popover with a download button for each of `TEMPLATES`."""
    with st.popover("Table templates", icon=":material/table:"):
        st.caption("Start from the layout that fits your data. The values in it are placeholders.")
        for template in TEMPLATES:
            with st.container(horizontal=True, vertical_alignment="center", width=620):
                name = f"template {template.label.lower()}"
                show_download_button(template.label, template.content.encode, name, "csv", width=210)
                st.text(template.description, width=380)
