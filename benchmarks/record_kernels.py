"""Rewrite pathboost/precompilation/manifest.jsonl from the kernels that typical work calls.

Run `python -m benchmarks.record_kernels` after adding a kernel or changing the argument types of one.
"""

import json
import os
import tempfile
from collections import defaultdict
from copy import deepcopy
from pathlib import Path
from unittest.mock import patch

from numba.core.dispatcher import Dispatcher

from pathboost import PathBoostClassifier, PathBoostRegressor, load_example
from pathboost.cli import commands
from pathboost.jit import get_kernel_name
from pathboost.locations import ASSETS
from pathboost.precompilation.manifest import MANIFEST_PATH, ManifestEntry, encode_type
from pathboost.precompilation.startup import WORKER_COUNT_VARIABLE

EXAMPLE_FILES = [ASSETS / "example/structures.xyz.gz", ASSETS / "example/properties.csv"]


def run_command(*arguments: object) -> None:
    commands(list(map(str, arguments)), standalone_mode=False)


def run_default_fit(directory: Path) -> None:
    run_command("fit", *EXAMPLE_FILES, "--target", "gap", "--output", directory / "model.pathboost")


def run_other_work(directory: Path) -> None:
    """Draw molecules, read SMILES, and fit a classifier and the other recipes."""
    rows = [
        f"c1ccccc1{'C' * size}[{metal}]Cl,{size + len(metal)}" for size in range(20) for metal in ("Pt", "W")
    ]
    table = directory / "smiles.csv"
    table.write_text("\n".join(["smiles,gap", *rows]))
    run_command("report", table, "--target", "gap", "--output", directory / "report.html")
    data = load_example()
    molecules = list(data)[::5]
    targets = data.table["gap"].to_numpy()[::5]
    PathBoostClassifier(n_iter=10).fit(molecules, targets > targets.mean())
    for recipe in ("classic", "attributes", "trees"):
        PathBoostRegressor(recipe=recipe, patience=2, cv=2).fit(molecules, targets).explain(molecules[0])


def main() -> None:
    os.environ[WORKER_COUNT_VARIABLE] = "0"
    signatures = defaultdict(list)
    compile_for_arguments = Dispatcher._compile_for_args

    def record_call(dispatcher: Dispatcher, *arguments: object) -> object:
        """Numba calls this method when Python code first calls a kernel with these argument types."""
        signature = [encode_type(dispatcher.typeof_pyval(argument)) for argument in arguments]
        if signature not in (recorded := signatures[get_kernel_name(dispatcher)]):
            recorded.append(signature)
        return compile_for_arguments(dispatcher, *arguments)

    with (
        tempfile.TemporaryDirectory() as directory,
        patch.object(Dispatcher, "_compile_for_args", record_call),
    ):
        run_default_fit(Path(directory))
        fit_signatures = deepcopy(signatures)
        run_other_work(Path(directory))
    entries = [
        ManifestEntry(name, name in fit_signatures, fit_signatures.get(name, recorded))
        for name, recorded in signatures.items()
    ]
    lines = (json.dumps(entry._asdict()) + "\n" for entry in entries)
    MANIFEST_PATH.write_text("".join(lines), encoding="utf-8", newline="\n")
    print(f"Wrote {len(entries)} entries to {MANIFEST_PATH}")


if __name__ == "__main__":
    main()
