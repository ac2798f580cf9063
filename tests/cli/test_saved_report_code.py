"""Reports that users have saved contain these lines, so they must keep running. Do not update them."""

import shutil

import pytest

from pathboost import read_dataset
from pathboost.molecules.archive import save_dataset

TRAIN_FROM_FILES = """\
from pathboost import read_dataset
from pathboost.study.metrics import scores
from pathboost.study.plan import Plan
from pathboost.study.run import train

data = read_dataset('data.csv', smiles=['smiles'], id='id', charge='', multiplicity='', join_by_position=True)
plan = Plan(
    target='gap',
    unit='eV',
    test_share=0.25,
    seed=0,
    parameters={'recipe': 'enriched'},
)
run = train(data, plan)
print(scores(run))
print(run.model.importance()[["path", "importance"]])"""

TRAIN_FROM_ARCHIVE = """\
from pathboost.molecules.archive import load_dataset
from pathboost.study.metrics import scores
from pathboost.study.plan import Plan
from pathboost.study.run import train

data = load_dataset("data.npz")  # in the dashboard: Train, Download, Data
plan = Plan(
    target='wide',
    classes=True,
    split='column',
    split_column='split',
    test_values=['Test'],
    weight_column='gap',
    seed=3,
    parameters={'recipe': 'classic'},
)
run = train(data, plan)
print(scores(run))
print(run.model.importance()[["path", "importance"]])"""

LOAD_MODEL = """\
from pathboost import load_model

print(load_model("model.pathboost").importance()[["path", "importance"]])"""

EVALUATE_MODEL = """\
import pathboost
from pathboost.study.metrics import scores
from pathboost.study.saved import judge

model = pathboost.load_model('gap.pathboost')
print(model.importance())
data = pathboost.read_dataset('data.csv')
print(scores(judge(model, 'gap', data, 'gap', unseen=False)))"""


@pytest.mark.usefixtures("run_cli")
@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (TRAIN_FROM_FILES, "'MAE'"),
        (TRAIN_FROM_ARCHIVE, "'Accuracy'"),
        (LOAD_MODEL, "path"),
        (EVALUATE_MODEL, "'MAE'"),
    ],
    ids=["files", "archive", "load", "evaluate"],
)
def test_the_code_of_a_saved_report_runs(code, expected, tmp_path, capsys):
    save_dataset(read_dataset("data.csv"), tmp_path / "data.npz")
    shutil.copy("gap.pathboost", "model.pathboost")
    exec(code, {})
    assert expected in capsys.readouterr().out
