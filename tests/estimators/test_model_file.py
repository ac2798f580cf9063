import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pathboost import InputError, PathBoostClassifier, PathBoostRegressor, load_model
from pathboost.boosting.recipes import RECIPES
from pathboost.estimators import model_file
from pathboost.molecules.archive import load_dataset
from tests.fixtures.model_maker import collect_outputs

FIXTURES = Path(__file__).parents[1] / "fixtures"
STORED_MODELS = sorted(FIXTURES.glob("models-v*/*.pathboost"))


@pytest.fixture(scope="module")
def model(example):
    return PathBoostRegressor(max_terms=20).fit(example.molecules[::10], example.table["gap"][::10])


@pytest.fixture
def model_path(model, tmp_path):
    model.save(tmp_path / "gap.pathboost")
    return tmp_path / "gap.pathboost"


def assert_contains(actual, expected):
    """Assert that two records are equal, apart from keys that only `actual` has."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value)
    elif isinstance(expected, list):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_contains(actual_item, expected_item)
    else:
        np.testing.assert_equal(actual, expected)


def test_every_recipe_has_a_stored_model():
    assert set(RECIPES) <= {path.stem for path in STORED_MODELS}


@pytest.mark.parametrize("path", STORED_MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_stored_models_give_their_recorded_outputs(path):
    expected = json.loads(path.with_name("expected.json").read_text(encoding="utf-8"))[path.stem]
    actual = collect_outputs(load_model(path), load_dataset(path.with_name("molecules.npz")))
    assert actual["words"] == expected["words"]
    assert actual["numbers"] == pytest.approx(expected["numbers"], abs=1e-6)
    if "v1" not in path.parent.name:  # its recorded atom values divide each term evenly
        assert actual["atoms"] == pytest.approx(expected["atoms"], abs=1e-6)


def test_a_stored_model_has_the_column_category_and_attribute_families():
    model = load_model(FIXTURES / "models-v1-families" / "families.pathboost")
    families = {model.term(path).family.key for path in model.importance()["path"]}
    assert {"column", "category", "attributes"} <= families


@pytest.mark.parametrize("path", STORED_MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_saving_a_stored_model_keeps_its_keys_and_values(path, tmp_path):
    load_model(path).save(tmp_path / "copy")
    assert_contains(model_file.read_record(tmp_path / "copy"), model_file.read_record(path))


@pytest.mark.parametrize("recipe", ["classic", "enriched"])
def test_round_trip(recipe, example, tmp_path):
    model = PathBoostRegressor(recipe).fit(example.molecules[::6], example.table["gap"][::6])
    model.save(tmp_path / "a", {"unit": "eV"})
    load_model(tmp_path / "a").save(tmp_path / "b")
    loaded = load_model(tmp_path / "b")
    test_data = example.subset(slice(1, None, 50))
    assert collect_outputs(loaded, test_data) == collect_outputs(model, test_data)
    assert (loaded.get_params(), loaded.metadata_, loaded.m_stop_) == (
        model.get_params(),
        {"unit": "eV"},
        model.m_stop_,
    )
    path = model.importance()["path"][3]
    for get_table in (
        lambda estimator: estimator.importance("subtree", "Pt"),
        lambda estimator: estimator.effect(path),
        lambda estimator: estimator.history_,
        lambda estimator: estimator.elbow(),
    ):
        pd.testing.assert_frame_equal(get_table(loaded), get_table(model))


def test_class_labels_and_weights_keep_their_types(example, tmp_path):
    y = example.table["gap"][::20] > 2
    model = PathBoostClassifier(n_iter=5, class_weight={True: 2, False: 1}).fit(example.molecules[::20], y)
    model.save(tmp_path / "a")
    loaded = load_model(tmp_path / "a")
    assert loaded.class_weight == {True: 2, False: 1}
    assert loaded.predict(example.molecules[:9]).dtype == bool


def test_a_file_is_json_and_plain_arrays(model_path):
    with zipfile.ZipFile(model_path) as archive:
        assert json.loads(archive.read("model.json"))["version"] == model_file.FORMAT_VERSION
        arrays = [
            np.load(archive.open(name), allow_pickle=False)
            for name in archive.namelist()
            if name != "model.json"
        ]
    assert {array.dtype.kind for array in arrays} <= set("fiubU")


def test_any_truncation_or_changed_byte_is_rejected(model_path):
    content = model_path.read_bytes()
    for offset in [
        0,
        *np.random.default_rng(0).integers(len(content), size=60),
        *range(len(content) - 150, len(content)),
    ]:
        for damaged in (
            content[:offset],
            content[:offset] + bytes([content[offset] ^ 0x55]) + content[offset + 1 :],
        ):
            model_path.write_bytes(damaged)
            with pytest.raises(InputError, match=r"gap\.pathboost"):
                load_model(model_path)


def test_a_pickle_a_newer_file_and_an_inconsistent_one_are_rejected(model, model_path, monkeypatch):
    record = model_file.read_record(model_path)
    record["state"]["models"]["connectivity"][0]["model"]["effects"]["term"][0] = 10**6
    model_file.write_record(record, model_path)
    with pytest.raises(InputError, match="does not hold a whole"):
        load_model(model_path)
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT_VERSION", model_file.FORMAT_VERSION + 1)
        model.save(model_path)
    with pytest.raises(InputError, match="Upgrade PathBoost"):
        load_model(model_path)
    model_path.write_bytes(pickle.dumps({"a": 1}))
    with pytest.raises(InputError, match="not a PathBoost model"):
        load_model(model_path)


def test_a_failed_save_leaves_the_old_file(model, model_path, monkeypatch):
    def raise_disk_full(_):
        raise OSError(28, "No space left on device")

    before = model_path.read_bytes()
    monkeypatch.setattr("os.fsync", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        model.save(model_path, {"unit": "eV"})
    assert model_path.read_bytes() == before
    assert list(model_path.parent.iterdir()) == [model_path]
