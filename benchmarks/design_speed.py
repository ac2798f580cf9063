"""The CPU time of `pathboost design` against `pathboost predict` on the same candidates, and its peak memory."""

import argparse
import json
import resource
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import print_header, print_row, run_command
from pathboost import PathBoostRegressor, load_example

PARENT = "Cl[Pt@SP1](Br)(<-N)<-P"
CANDIDATE_SMILES = "[Pt@SP1+2](<-{})(<-{})(<-{})<-{}"  # in the order of TEMPLATES
GROUPS = ["C", "CC", "F", "Cl", "Br", "OC", "C#N", "N(C)C", "C(F)(F)F", "SC"]
# Each ligand of the parent is replaced by one scaffold with two substituents, so that no two candidates are equal.
TEMPLATES = {
    "[Cl-]": "[c-:1]1cc({})c({})cc1",
    "[Br-]": "[O-:1]c1cc({})c({})cc1",
    "N": "[n:1]1cc({})c({})cc1",
    "P": "[P:1](C)(C)c1cc({})c({})cc1",
}


def build_lists(candidate_count: int) -> dict[str, list[str]]:
    """Return ligand lists whose product is `candidate_count`: 10,000, 100,000 or 1,000,000."""
    lengths = {10**4: (10, 10, 10, 10), 10**5: (20, 20, 25, 10), 10**6: (25, 25, 40, 40)}[candidate_count]
    pairs = [(first, second) for first in GROUPS for second in GROUPS]
    return {
        key: [template.format(*pair) for pair in pairs[:length]]
        for (key, template), length in zip(TEMPLATES.items(), lengths, strict=True)
    }


def measure_command(*arguments: object) -> tuple[float, float, dict[str, int]]:
    """Return the CPU seconds, the peak MiB and the JSON output of a command on one core."""
    start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    cost, output = run_command(*arguments, "--n-jobs", 1, "--json")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start, cost.peak_mib, json.loads(output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", choices=[10**4, 10**5, 10**6], default=[10**5, 10**6])
    parser.add_argument("--max-predicted", type=int, default=10**5, help="the largest size to run predict on")
    options = parser.parse_args()
    data = load_example()
    print_header("Candidates", "design, CPU s", "design, MiB", "predict, CPU s", "Ratio")
    with TemporaryDirectory() as directory:
        model, table, output = (Path(directory, name) for name in ("gap.pathboost", "in.csv", "out.csv"))
        PathBoostRegressor(use_coordinates=False).fit(data, data.table["gap"]).save(model)
        for size in options.sizes:
            lists = build_lists(size)
            arguments = [f"--replace={key} {' '.join(ligands)}" for key, ligands in lists.items()]
            seconds, peak_mib, summary = measure_command(
                "design",
                model,
                "--parent",
                PARENT,
                "--goal",
                "3..",
                "--include-flagged",
                "-o",
                output,
                *arguments,
            )
            assert summary["examined"] == size
            comparison = ["", ""]
            if size <= options.max_predicted:
                lines = (CANDIDATE_SMILES.format(*ligands) for ligands in product(*lists.values()))
                table.write_text("\n".join(["smiles", *lines]).replace(":1]", "]"))
                predict_seconds, _, summary = measure_command("predict", model, table, "-o", output)
                assert summary["predicted"] == size
                comparison = [f"{predict_seconds:.0f}", f"{predict_seconds / seconds:.1f}"]
            print_row(f"{size:,}", f"{seconds:.0f}", f"{peak_mib:,.0f}", *comparison)


if __name__ == "__main__":
    main()
