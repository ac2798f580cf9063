import pytest

from pathboost import PathBoostRegressor


@pytest.fixture(scope="session")
def training_data(example):
    return example.subset(slice(None, None, 10))


@pytest.fixture(scope="session")
def gap_model(training_data):
    return PathBoostRegressor(patience=20, cv=3, n_jobs=1, target_transform="none").fit(
        training_data, training_data.table["gap"]
    )


@pytest.fixture(scope="session")
def dipole_model(training_data):
    return PathBoostRegressor("classic", patience=5, n_jobs=1).fit(
        training_data, training_data.table["dipole"]
    )
