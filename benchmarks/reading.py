"""Each reader's time on one core, beside the usual library for its format.

    python -m benchmarks.reading [--sizes 10 2000]

The files hold complexes of the example. The peers only parse: they build no table, find no duplicates and,
except for XYZ, perceive no bonds.
"""

import argparse
import gzip
import re
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import cclib
import gemmi
import networkx as nx
import numpy as np
import pandas as pd
from rdkit import Chem, rdBase
from rdkit.Chem import rdDetermineBonds

from benchmarks.datasets import DATA_DIRECTORY
from benchmarks.measuring import measure_cpu_times, print_header, print_row
from pathboost import Molecule, load_example, read_dataset
from pathboost.molecules.chemistry.rdkit_conversion import to_rdkit, to_smiles

type Case = tuple[str, Path, str, Callable[[], object]]


def format_atom_lines(molecule: Molecule, template: str, scale: float = 1) -> str:
    atoms = enumerate(zip(molecule.elements, molecule.coordinates * scale, strict=True), 1)
    return "".join(
        template.format(i=i, e=e, xyz="{:.5f} {:.5f} {:.5f}".format(*xyz)) + "\n" for i, (e, xyz) in atoms
    )


def format_xyz(molecule: Molecule) -> str:
    return f"{molecule.n_atoms}\n{molecule.name}\n" + format_atom_lines(molecule, "{e} {xyz}")


def format_mol2(molecule: Molecule) -> str:
    head = (
        f"@<TRIPOS>MOLECULE\n{molecule.name}\n{molecule.n_atoms} {len(molecule.bonds)}\nSMALL\nNO_CHARGES\n\n"
    )
    bonds = "".join(f"{i} {a} {b} 1\n" for i, (a, b) in enumerate(molecule.bonds + 1, 1))
    return f"{head}@<TRIPOS>ATOM\n{format_atom_lines(molecule, '{i} {e}{i} {xyz} {e}')}@<TRIPOS>BOND\n{bonds}"


def format_cif(molecule: Molecule) -> str:
    cell = [f"_cell_length_{axis} 40" for axis in "abc"] + [
        f"_cell_angle_{a} 90" for a in ("alpha", "beta", "gamma")
    ]
    tags = [f"_atom_site_{tag}" for tag in ("label", "fract_x", "fract_y", "fract_z")]
    return "\n".join(["data_a", *cell, "loop_", *tags, format_atom_lines(molecule, "{e}{i} {xyz}", 1 / 40)])


def perceive_rdkit_connectivity(block: str) -> None:
    rdDetermineBonds.DetermineConnectivity(Chem.MolFromXYZBlock(block))


def write_structure_cases(molecules: list[Molecule], directory: Path) -> Iterator[Case]:
    raw = {"sanitize": False, "removeHs": False}
    for suffix, write, peer, parse in (
        ("xyz", format_xyz, "RDKit with DetermineConnectivity", perceive_rdkit_connectivity),
        (
            "sdf",
            lambda m: Chem.MolToMolBlock(to_rdkit(m)) + "$$$$\n",
            "RDKit",
            partial(Chem.MolFromMolBlock, **raw),
        ),
        ("mol2", format_mol2, "RDKit", partial(Chem.MolFromMol2Block, **raw)),
        (
            "cif",
            format_cif,
            "gemmi",
            lambda text: gemmi.make_small_structure_from_block(gemmi.cif.read_string(text)[0]),
        ),
        ("gml", lambda m: "\n".join(nx.generate_gml(m.to_networkx())) + "\n", "networkx", nx.parse_gml),
    ):
        blocks = list(map(write, molecules))
        path = directory / f"all.{suffix}"
        path.write_text("".join(blocks), encoding="utf-8")
        yield suffix.upper(), path, peer, lambda parse=parse, blocks=blocks: list(map(parse, blocks))
    (graphs := directory / "graphs").mkdir()
    for index, molecule in enumerate(molecules):
        nx.write_graphml(molecule.to_networkx(), graphs / f"{index}.graphml")
    yield "GraphML", graphs, "networkx", lambda: list(map(nx.read_graphml, graphs.iterdir()))


def write_table_cases(molecules: list[Molecule], directory: Path) -> Iterator[Case]:
    table = pd.DataFrame({"smiles": list(map(to_smiles, molecules)), "y": np.linspace(0, 1, len(molecules))})
    for suffix, write, read in (
        ("csv", table.to_csv, pd.read_csv),
        ("xlsx", table.to_excel, partial(pd.read_excel, engine="calamine")),
        ("parquet", table.to_parquet, pd.read_parquet),
    ):
        write(path := directory / f"table.{suffix}", index=False)
        yield (
            suffix.upper(),
            path,
            "pandas and RDKit",
            lambda r=read, p=path: r(p)["smiles"].map(Chem.MolFromSmiles),
        )


def write_tu_case(molecules: list[Molecule], directory: Path) -> Case:
    sizes = [molecule.n_atoms for molecule in molecules]
    parts = {
        "A": np.vstack(
            [m.bonds + start for m, start in zip(molecules, np.cumsum([1, *sizes]), strict=False)]
        ),
        "graph_indicator": np.repeat(np.arange(len(sizes)) + 1, sizes),
        "node_labels": np.concatenate([molecule.numbers for molecule in molecules]),
    }
    (tu := directory / "tu").mkdir()
    for part, values in parts.items():
        np.savetxt(tu / f"DS_{part}.txt", values, "%d", ",")
    return "TU", tu, "NumPy", lambda: [np.loadtxt(file, delimiter=",") for file in tu.iterdir()]


def time_best_of_two(function: Callable[[], object]) -> float:
    """The better of two runs, as the first may load a library."""
    _, times = measure_cpu_times(function, runs=2)
    return min(times)


def write_tmqm_case(directory: Path) -> tuple[int, Case]:
    """Complexes of real size, three times that of the example's."""
    with gzip.open(DATA_DIRECTORY / "tmqm/tmQM_X.xyz.gz", "rt") as file:
        blocks = [block.strip() + "\n" for block in re.split(r"\n(?=\d+\n)", file.read())]
    (path := directory / "tmqm.xyz").write_text("".join(blocks))
    return len(blocks), (
        "XYZ, tmQM",
        path,
        "RDKit with DetermineConnectivity",
        lambda: list(map(perceive_rdkit_connectivity, blocks)),
    )


def create_calculation_case() -> tuple[int, Case]:
    """Real output of Gaussian, ORCA, Q-Chem and xtb."""
    directory = DATA_DIRECTORY / "logs"
    paths = [str(path) for path in directory.iterdir()]
    return len(paths), ("Calculation output", directory, "cclib", lambda: list(map(cclib.io.ccread, paths)))


def print_timing(size: int, case: Case) -> None:
    title, path, peer, function = case
    our_seconds = time_best_of_two(partial(read_dataset, path, n_jobs=1))
    print_row(
        title,
        f"{size:,}",
        f"{1e6 * our_seconds / size:,.0f}",
        peer,
        f"{time_best_of_two(function) / our_seconds:.2f}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 2000])
    rdBase.DisableLog("rdApp.*")
    print_header("Format", "Molecules", "µs per molecule", "Peer", "Its time over ours")
    for size in parser.parse_args().sizes:
        molecules = list(islice(cycle(load_example()), size))
        with tempfile.TemporaryDirectory() as name:
            directory = Path(name)
            cases = [
                *write_structure_cases(molecules, directory),
                *write_table_cases(molecules, directory),
                write_tu_case(molecules, directory),
            ]
            for case in cases:
                print_timing(size, case)
    if DATA_DIRECTORY.is_dir():
        with tempfile.TemporaryDirectory() as name:
            print_timing(*write_tmqm_case(Path(name)))
        print_timing(*create_calculation_case())


if __name__ == "__main__":
    main()
