import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from pathboost import InputError
from pathboost.dashboard.data.importing import import_files, reread_files
from pathboost.dashboard.identity import generate_id, is_valid_id
from pathboost.dashboard.jobs import Job
from pathboost.dashboard.workspace import DatasetRecord, RunRecord, Workspace
from pathboost.study.metrics import scores
from pathboost.study.saved import read_metadata

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures" / "workspace-v1"
CSV_CONTENT = b"name,smiles,other,y\nethanol,CCO,CCCC,1.5\npropanol,CCCO,CCCCC,2.5\n"


@pytest.fixture
def stored_workspace(workspace):
    shutil.copytree(FIXTURE_DIRECTORY, workspace.path)
    return workspace


@pytest.mark.parametrize("name", ["workspace-v1", "workspace-v2"])
def test_a_stored_workspace_still_opens(workspace, name):
    shutil.copytree(FIXTURE_DIRECTORY.with_name(name), workspace.path)
    (data,) = workspace.list_records(DatasetRecord)
    (record,) = workspace.list_records(RunRecord)
    assert (data.target, data.unit, len(workspace.load_dataset(data))) == ("gap", "eV", 60)
    run = workspace.load_run(record)
    assert np.allclose(run.model.predict(run.data.molecules), run.predictions["prediction"])
    assert scores(run)["MAE"] == pytest.approx(record.scores["MAE"])
    assert workspace.list_read_errors() == []


@pytest.mark.parametrize("record_type", [DatasetRecord, RunRecord])
def test_records_are_written_with_the_keys_of_the_first_release(stored_workspace, record_type):
    (record,) = stored_workspace.list_records(record_type)
    path = stored_workspace.get_directory(record) / "record.json"
    expected = json.loads(path.read_bytes())
    stored_workspace.write_record(record)
    new_keys = {"units": {}}
    if isinstance(record, RunRecord):
        plan = expected["plan"] | {"group_by": "none", "group_column": None}
        new_keys = {"plan": plan, "stopped": False, "checks": {}}
    assert json.loads(path.read_bytes()) == expected | new_keys | {"version": 2}


def test_an_exported_model_is_imported_with_its_current_name_and_scores(stored_workspace):
    (record,) = stored_workspace.list_records(RunRecord)
    content = stored_workspace.export_model(replace(record, name="Renamed run"))
    imported = stored_workspace.import_model("download", content)
    assert imported.name == "Renamed run"
    assert imported.scores == pytest.approx(record.scores)
    assert read_metadata(stored_workspace.load_run(imported).model).training_hashes is not None


def test_a_run_outlives_its_data_set(stored_workspace):
    stored_workspace.delete_record(*stored_workspace.list_records(DatasetRecord))
    assert len(stored_workspace.load_run(*stored_workspace.list_records(RunRecord)).data) == 60


@pytest.mark.parametrize(
    ("content", "expected_message"), [('{"vers', "damaged"), (json.dumps({"version": 99}), "newer")]
)
def test_an_unreadable_item_is_reported_and_not_modified(stored_workspace, content, expected_message):
    (file,) = stored_workspace.path.glob("runs/*/record.json")
    file.write_text(content)
    assert (
        stored_workspace.list_records(RunRecord) == []
        and len(stored_workspace.list_records(DatasetRecord)) == 1
    )
    assert expected_message in stored_workspace.list_read_errors()[0] and file.read_text() == content


def test_model_import_is_idempotent_and_rejects_a_corrupt_file(workspace):
    content = next(FIXTURE_DIRECTORY.glob("runs/*/model.pathboost")).read_bytes()
    with pytest.raises(InputError):
        workspace.import_model("cut", content[:200])
    record = workspace.import_model("gap", content)
    assert workspace.import_model("again", content) == record
    assert [directory.name for directory in (workspace.path / "runs").iterdir()] == [record.id]
    assert workspace.load_run(record).axis_title == "gap / eV"


def test_uploads_stay_in_their_directory_and_duplicate_names_are_kept(workspace, tmp_path):
    record = import_files(
        workspace, [("a/../../b.csv", CSV_CONTENT), ("a/../../b.csv", CSV_CONTENT)], {}, Job()
    )
    assert len(workspace.load_dataset(record)) == 4
    assert all(
        workspace.get_directory(record) in file.parents for file in tmp_path.rglob("*") if file.is_file()
    )


def test_uploads_joined_by_position_are_in_natural_order(workspace):
    atoms = {"10.xyz": "Ar", "2.xyz": "Ne", "1.xyz": "He"}
    files = [(name, f"1\n\n{atom} 0 0 0\n".encode()) for name, atom in atoms.items()]
    record = import_files(
        workspace, [*files, ("y.csv", b"y\n0.5\n1.5\n2.5\n")], {"join_by_position": True}, Job()
    )
    assert [molecule.formula for molecule in workspace.load_dataset(record)] == ["He", "Ne", "Ar"]


def test_a_failed_read_leaves_the_workspace_unchanged(workspace):
    with pytest.raises(InputError):
        import_files(workspace, [("a.csv", b"x,y\n1,2\n")], {}, Job())
    assert list((workspace.path / "datasets").iterdir()) == []
    record = import_files(workspace, [("a.csv", CSV_CONTENT)], {}, Job())
    with pytest.raises(InputError):
        reread_files(workspace, record, {"smiles": ["y"]}, Job())
    assert workspace.list_records(DatasetRecord) == [record]
    assert workspace.load_dataset(record).molecules[0].formula == "C2H6O"


@pytest.mark.parametrize("text", ["", "..", "../" + "a" * 29, "A" * 32, "a" * 32 + "\n", None])
def test_only_ids_name_a_workspace(text):
    assert is_valid_id(generate_id()) and not is_valid_id(text)


def test_update_keeps_the_fields_that_another_tab_changed(tmp_path):
    workspace = Workspace(tmp_path / "workspace")
    stale = DatasetRecord(name="old", target="gap")
    workspace.write_record(replace(stale, target="dipole"))
    workspace.update_record(stale, lambda stored: replace(stored, name="new"))
    assert workspace.list_records(DatasetRecord) == [replace(stale, name="new", target="dipole")]
    workspace.delete_record(stale)
    workspace.update_record(stale, lambda stored: replace(stored, name="newer"))
    assert workspace.list_records(DatasetRecord) == []
