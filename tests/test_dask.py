"""Everything that goes to a cluster, on a real one: two worker processes on the loopback address."""

import json
import os
import socket
from contextlib import contextmanager

import joblib
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from pathboost import (
    Goal,
    InputError,
    PathBoostClassifier,
    PathBoostRegressor,
    load_example,
    load_model,
    rank_candidates,
)
from pathboost.boosting import training
from pathboost.cli import commands
from pathboost.locations import ASSETS
from pathboost.molecules.archive import molecules_to_arrays
from pathboost.parallel import use_dask_cluster
from pathboost.simulation.designs import plant
from pathboost.simulation.replications import replicate

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.filterwarnings("ignore:Sending large graph")


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs="CRITICAL",
        ) as cluster_dataset,
        distributed.Client(cluster_dataset) as client,
    ):
        yield client


def wait_for_two_workers(client):
    """Dask restarts a killed worker nearly always. If it does not, add another."""
    try:
        client.wait_for_workers(2, timeout=20)
    except TimeoutError:
        client.cluster.scale(len(client.cluster.worker_spec) + 1)
        client.wait_for_workers(2, timeout=60)


@pytest.fixture
def on_workers(client, tmp_path, monkeypatch):
    """Runs a block on the cluster, and checks that it gave the workers tasks. One may die in the midst of them."""
    monkeypatch.setattr(training, "_MIN_REMOTE_SECONDS", 0)
    monkeypatch.setattr(training, "_MAX_REMOTE_SECONDS", 0.02)  # so that a small fit needs several tasks
    log = tmp_path / "tasks"
    kill_marker = tmp_path / "death"

    @contextmanager
    def on_workers(kill=False):
        class TaskLogger(distributed.WorkerPlugin):
            def transition(self, key, start, finish, **_):
                if finish == "executing":
                    with log.open("a") as file:
                        file.write(f"{os.getpid()}\n")
                elif start == "executing" and kill and len(log.read_text().split()) > 2:
                    try:
                        kill_marker.touch(exist_ok=False)
                    except FileExistsError:
                        return
                    os._exit(1)  # after the task mutated its state, before it returns the result

        wait_for_two_workers(client)
        client.register_plugin(TaskLogger(), name="task_logger")
        with joblib.parallel_config(backend="dask"):
            yield
        client.unregister_worker_plugin("task_logger")
        assert log.read_text() and kill_marker.exists() == kill

    return on_workers


def fit_on_sample(model, example):
    data = example.subset(slice(0, None, 10))
    y = data.table["gap"]
    y = pd.qcut(y, 3, labels=list("abc")).astype(str) if isinstance(model, PathBoostClassifier) else y
    return model.fit(data.molecules[:130], y[:130], eval_set=(data.molecules[130:], y[130:]))


@pytest.mark.parametrize(
    ("model", "kill"),
    [
        (PathBoostRegressor(max_terms=100), True),
        (PathBoostRegressor("classic"), False),
        (PathBoostRegressor("attributes", patience=5), False),
        (PathBoostRegressor("classic", separate=True), False),
        (PathBoostClassifier(use_coordinates=False, max_terms=20), False),
    ],
    ids=str,
)
def test_fitting_is_identical(on_workers, example, model, kill):
    local = fit_on_sample(model, example)
    molecules = example.molecules[1::5]
    expected = local.history_, local.importance(), local.predict_table(molecules)
    with on_workers(kill):
        remote = fit_on_sample(model, example)
    for actual_frame, expected_frame in zip(
        (remote.history_, remote.importance(), remote.predict_table(molecules)), expected, strict=True
    ):
        pd.testing.assert_frame_equal(actual_frame, expected_frame, check_exact=True)


def test_reading_is_identical(on_workers, example):
    with on_workers():
        data = load_example()
    np.testing.assert_equal(molecules_to_arrays(data.molecules), molecules_to_arrays(example.molecules))
    pd.testing.assert_frame_equal(data.table, example.table)


def test_prediction_and_simulation_are_identical_when_a_worker_dies(on_workers, example):
    model = fit_on_sample(PathBoostRegressor(), example)
    design = plant(example.molecules, {"Pt-N": 1.0, "Pt-Cl": 0.5})

    def run_workload():
        fits = [(fit.m_stop, fit.test_mse, fit.order) for fit in replicate(design, replications=3)]
        return fits, model.predict_table(example.molecules * 3).to_dict()

    with joblib.parallel_config(backend="sequential"):
        expected = run_workload()
    with on_workers(kill=True):
        assert run_workload() == expected


def test_ranking_is_identical(on_workers, example):
    data = example.subset(slice(100))
    goal = Goal(PathBoostRegressor("classic", patience=5).fit(data, data.table["gap"]), minimum=3)
    candidates = example.molecules[:50] * 60
    with on_workers():
        remote = rank_candidates(candidates, goal, limit=5)
    pd.testing.assert_frame_equal(remote, rank_candidates(candidates, goal, limit=5))


def test_the_commands_take_a_scheduler(on_workers, client, example, tmp_path):
    files = [str(ASSETS / "example" / name) for name in ("structures.xyz.gz", "properties.csv")]
    path = str(tmp_path / "gap.pathboost")
    scheduler = ["--scheduler", client.scheduler.address]
    with on_workers(), joblib.parallel_config(backend="loky"):
        for arguments in (
            ["fit", *files, "-t", "gap", "--n-iter", "30", "-o", path],
            ["predict", path, *files],
        ):
            result = CliRunner().invoke(commands, [*arguments, "--json", *scheduler], catch_exceptions=False)
    expected = PathBoostRegressor(n_iter=30).fit(example, example.table["gap"]).predict(example).tolist()
    assert [row["prediction"] for row in json.loads(result.stdout)["predictions"]] == expected
    assert load_model(path).n_iter_ == 30


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr("pathboost.parallel._CONNECT_TIMEOUT_SECONDS", 0.2)
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unlistening_socket.getsockname()[1]}"
        with (
            pytest.raises(InputError, match=f"No Dask scheduler answers at {address}"),
            use_dask_cluster(address),
        ):
            pass
