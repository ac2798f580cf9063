import io
import json
import sys
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from pathboost.cli import commands, main

LIGANDS = {"Cl": 0.0, "Br": -0.4, "I": -0.9, "C": 0.6, "CC": 0.7, "O": 0.3, "SC": -0.2, "OC": 0.2, "F": 0.5}


class CommandResult(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def table(self):
        return pd.read_csv(io.StringIO(self.stdout), keep_default_na=False, dtype=str)


@pytest.fixture(scope="session")
def table():
    rows = [
        (f"{first[::-1]}[{metal}]{second}", base + LIGANDS[first] + LIGANDS[second])
        for (metal, base), first, second in product({"Pd": 3, "Pt": 4}.items(), ("C", "O", "F", "I"), LIGANDS)
    ]
    frame = pd.DataFrame(rows, columns=["smiles", "gap"])
    frame["gap"] = (frame["gap"] + np.random.default_rng(0).normal(0, 0.02, len(frame))).round(3)
    frame.insert(0, "id", [f"m{row}" for row in frame.index])
    return frame.assign(
        wide=(frame["gap"] > 3.7).astype(int), split=np.where(frame.index % 6, "train", "Test")
    )


@pytest.fixture(scope="session")
def model_bytes(table, tmp_path_factory):
    directory = tmp_path_factory.mktemp("model")
    table.to_csv(directory / "data.csv", index=False)
    arguments = ["fit", directory / "data.csv", "-t", "gap", "--unit", "eV", "--test-column", "split"]
    commands([*map(str, arguments), "-o", str(directory / "gap.pathboost")], standalone_mode=False)
    return (directory / "gap.pathboost").read_bytes()


@pytest.fixture
def run_cli(table, model_bytes, tmp_path, monkeypatch, capsys):
    """Return a function that runs `pathboost` in a directory that holds data.csv and gap.pathboost."""
    monkeypatch.chdir(tmp_path)
    table.to_csv("data.csv", index=False)
    (tmp_path / "gap.pathboost").write_bytes(model_bytes)

    def run_cli(line, *extra_arguments):
        monkeypatch.setattr(sys, "argv", ["pathboost", *line.split(), *map(str, extra_arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as finished:
            main()
        return CommandResult(finished.value.code, *capsys.readouterr())

    return run_cli
