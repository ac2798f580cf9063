"""Compute the example data set with xtb. An interrupted run carries on from its work directory."""

import argparse
import gzip
import hashlib
import json
import os
import subprocess
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from complexes import Complex, enumerate_complexes
from geometry import Structure, build_structure, compute_distortion
from rdkit import RDLogger
from rich.progress import track

import pathboost

OUTPUT_DIRECTORY = Path(__file__).parent
TIMEOUT_SECONDS = 20  # the time limit for one complex
SINGLE_THREAD_ENVIRONMENT = os.environ | {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
}
MAX_DISTORTION = 30  # degrees
MIN_GAP = 0.5  # eV; below this a closed shell is no fair description
DEBYE_PER_AU = 2.541746

type Result = dict[str, Any]


def optimize_geometry(complex_: Complex) -> Result:
    """The optimised coordinates and their properties, or an empty result if xtb fails."""
    with TemporaryDirectory() as name:
        directory = Path(name)
        (directory / "start.xyz").write_text(format_xyz_frame(build_structure(complex_), ""))
        command = ["xtb", "start.xyz", "--gfn", "2", "--opt", "--json", "--chrg", str(complex_.charge)]
        try:
            subprocess.run(
                command,
                cwd=directory,
                env=SINGLE_THREAD_ENVIRONMENT,
                capture_output=True,
                timeout=TIMEOUT_SECONDS,
                check=True,
            )
        except subprocess.SubprocessError:
            return {}
        if not (directory / ".xtboptok").exists():
            return {}
        output = json.loads((directory / "xtbout.json").read_text())
        return {
            "coordinates": np.loadtxt(directory / "xtbopt.xyz", skiprows=2, usecols=(1, 2, 3)).tolist(),
            "gap": output["HOMO-LUMO gap / eV"],
            "dipole": np.linalg.norm(output["dipole / a.u."]) * DEBYE_PER_AU,
            "metal_charge": output["partial charges"][0],
        }


def format_xyz_frame(structure: Structure, comment: str) -> str:
    atoms = zip(structure.elements, structure.coordinates, strict=True)
    lines = [f"{element} {x:.3f} {y:.3f} {z:.3f}" for element, (x, y, z) in atoms]
    return "\n".join([str(len(lines)), comment, *lines, ""])


def build_table_row(complex_: Complex, result: Result) -> dict[str, Any]:
    return {
        "complex": complex_.name,
        "metal": complex_.metal,
        "oxidation_state": complex_.oxidation_state,
        "geometry": complex_.geometry,
        "ligands": "; ".join(sorted(complex_.ligands)),
        "charge": complex_.charge,
        "multiplicity": 1,
    } | {column: round(result[column], 3) for column in ("gap", "dipole", "metal_charge")}


def write_dataset(kept: list[tuple[Structure, dict[str, Any]]]) -> None:
    ids = [f"PB{number:04d}" for number in range(1, len(kept) + 1)]
    frames = "".join(format_xyz_frame(structure, id_) for (structure, _), id_ in zip(kept, ids, strict=True))
    (OUTPUT_DIRECTORY / "structures.xyz.gz").write_bytes(gzip.compress(frames.encode(), mtime=0))
    table = pd.DataFrame([row for _, row in kept], index=pd.Index(ids, name="id"))
    table.to_csv(OUTPUT_DIRECTORY / "properties.csv", lineterminator="\n")


def write_valid_complexes(finished: list[tuple[Complex, Result]]) -> Counter[str]:
    """Write the complexes that are still what was intended, and count what became of each."""
    kept = []
    outcomes = Counter[str]()
    for complex_, result in finished:
        if not result:
            outcomes["did not converge"] += 1
            continue
        structure = build_structure(complex_)._replace(coordinates=np.array(result["coordinates"]))
        if compute_distortion(complex_, structure) > MAX_DISTORTION:
            outcomes["changed shape"] += 1
        elif result["gap"] < MIN_GAP:
            outcomes["no clear closed shell"] += 1
        else:
            kept.append((structure, build_table_row(complex_, result)))
    write_dataset(kept)
    read = pathboost.read_dataset(OUTPUT_DIRECTORY / "structures.xyz.gz", OUTPUT_DIRECTORY / "properties.csv")
    bonds = {mol.values["complex"]: set(map(frozenset, mol.bonds.tolist())) for mol in read.molecules}
    intact = [(s, row) for s, row in kept if bonds.get(row["complex"]) == set(map(frozenset, s.bonds))]
    write_dataset(intact)
    return outcomes + Counter({"changed connectivity": len(kept) - len(intact), "kept": len(intact)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a directory for the result of each run")
    work_directory = parser.parse_args().work
    work_directory.mkdir(parents=True, exist_ok=True)
    RDLogger.DisableLog("rdApp.*")  # UFF remarks on every charged donor atom.
    finished = []
    for complex_ in track(enumerate_complexes(), "Optimising"):
        file = work_directory / f"{hashlib.sha256(repr(complex_).encode()).hexdigest()[:16]}.json"
        if not file.exists():
            file.write_text(json.dumps(optimize_geometry(complex_)))
        finished.append((complex_, json.loads(file.read_text())))
    for outcome, count in write_valid_complexes(finished).most_common():
        print(f"{count:5d} {outcome}")


if __name__ == "__main__":
    main()
