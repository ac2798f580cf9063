"""Every view of the explanation pages runs without an error, for every kind of run."""

from importlib.resources import files
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from pathboost import load_model, read_dataset
from pathboost.dashboard.navigation import get_page_script
from pathboost.dashboard.workspace import DatasetRecord, RunRecord
from pathboost.study.plan import Plan
from pathboost.study.run import Run, train

RELEASE_MODEL = Path(__file__).parents[1] / "fixtures" / "models-v1" / "enriched.pathboost"
VIEWS = [
    ("importance", {}),
    ("importance", {"tab": "Table"}),
    ("importance", {"level": "Terms"}),
    ("ligands", {}),
    ("molecules", {"level": "Paths"}),
    ("molecules", {"other": "1"}),
]


@pytest.fixture
def read_views(workspace):
    """`read_views(run, data)` saves both, opens each of `VIEWS`, and returns their texts in order."""

    def run_views(run, data):
        record = DatasetRecord(name="data")
        if data is not None:
            workspace.save_dataset(record, data)
        workspace.save_run(RunRecord(name="run", plan=run.plan, dataset_id=run.data and record.id), run)
        app = AppTest.from_file(str(files("pathboost") / "dashboard" / "shell.py"), default_timeout=240)
        app.query_params["w"] = workspace.id
        app.run()
        texts = []
        for page, parameters in VIEWS:
            app.switch_page(str(get_page_script(page)))
            app.query_params = {"w": workspace.id, **parameters}
            assert not app.run().exception and not app.error
            elements = [*app.markdown, *app.caption, *app.warning, *app.info]
            texts.append(" ".join(element.value for element in elements).replace("\\", ""))
        return texts

    return run_views


@pytest.mark.parametrize("recipe", ["classic", "attributes", "trees"])
def test_a_fixed_number_of_steps_gives_no_significant_effect(read_views, example, recipe):
    data = example.subset(slice(0, None, 16))
    texts = read_views(train(data, Plan("gap", "eV", parameters={"recipe": recipe, "n_iter": 15})), data)
    assert all("Findings" in text or "does not beat" in text for text in texts[:4])
    assert not any("path raises" in text or "path lowers" in text for text in texts)


@pytest.mark.parametrize("has_data", [False, True])
def test_a_release_model_shows_paths_once_there_are_molecules(read_views, example, has_data):
    data = example.subset(slice(0, None, 16)) if has_data else None
    texts = read_views(Run.from_model(load_model(RELEASE_MODEL), "release"), data)
    assert ("Paths account for" if has_data else "earlier version") in texts[0]


def test_a_failed_model_of_metal_free_molecules_says_so_on_every_page(read_views, tmp_path):
    rows = "".join(f"{'C' * (row % 8 + 1)}O{'C' * (row // 8)},{row * 7919 % 13}\n" for row in range(40))
    (tmp_path / "ethers.csv").write_text("smiles,y\n" + rows)
    data = read_dataset(tmp_path / "ethers.csv")
    for text in read_views(train(data, Plan("y")), data):
        assert "does not beat the baseline" in text and "Metal-only" not in text
