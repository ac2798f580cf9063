"""Time and peak memory of every feature, through the library, the command line and the dashboard.

    python -m benchmarks.suite [--data example tmphoto geometries] [--through library cli dashboard]

The library's features run in one process for each data set, after a warm-up that loads the kernels. Each command
runs in a process of its own, so its figures include starting Python and reading the files.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.measuring import (
    measure_cost,
    print_header,
    print_row,
    run_command,
    run_in_fresh_process,
    run_python,
    stop_workers,
)
from benchmarks.workloads import WORKLOAD_NAMES, Workload, build_workload
from pathboost import (
    PathBoostClassifier,
    PathBoostRegressor,
    PathFeaturizer,
    QuasarCluster,
    load_model,
    read_dataset,
)
from pathboost.boosting.recipes import RECIPES
from pathboost.molecules.archive import load_dataset, save_dataset
from pathboost.molecules.dataset import Dataset
from pathboost.plots.drawing import draw_molecule
from pathboost.plots.report import render_report
from pathboost.simulation.designs import plant
from pathboost.simulation.replications import replicate
from pathboost.space.descriptors import computed_descriptors
from pathboost.study.explainer import Explainer
from pathboost.study.plan import Plan
from pathboost.study.run import train

SAMPLE_SIZE = 20  # molecules, for the features that take one at a time
STEPS = 200  # for the fits that are timed without validation
PLANTED = {"Ni-N": 1.0, "Pd-Cl": 1.0}


def iterate_features(
    data: Dataset, target: str, directory: Path
) -> Iterator[tuple[str, Callable[[], object]]]:
    """Each feature by name. One must have run before the next is asked for."""
    y = data.table[target]
    sample = data.molecules[:SAMPLE_SIZE]
    file = directory / "saved"
    runs = []
    yield "Save and load the data", lambda: (save_dataset(data, file), load_dataset(file))
    yield "Default run: split, fit, predict all", lambda: runs.append(train(data, Plan(target)))
    model = runs[0].model
    explainer = Explainer(runs[0])
    for recipe in RECIPES:
        yield f"Fit `{recipe}`, {STEPS} steps", partial(PathBoostRegressor(recipe, n_iter=STEPS).fit, data, y)
    yield (
        f"Fit a classifier, {STEPS} steps",
        partial(PathBoostClassifier(n_iter=STEPS).fit, data, y > y.median()),
    )
    yield "Featurize", partial(PathFeaturizer().fit_transform, data)
    yield "Save and load the model", lambda: (model.save(file), load_model(file))
    yield "Predict", partial(model.predict, data)
    yield "Predict with intervals and flags", partial(model.predict_table, data)
    yield "Contributions", partial(model.contributions, data)
    yield "Importance, every kind", lambda: [model.importance(kind) for kind in explainer.importance_kinds]
    yield "Importance for every metal", partial(explainer.get_importance_by_metal, "absolute", True)
    yield f"Explain {SAMPLE_SIZE}", lambda: list(map(explainer.explain, sample))
    yield (
        f"Draw {SAMPLE_SIZE}",
        lambda: [draw_molecule(each, atom_values=explainer.explain(each).atoms) for each in sample],
    )
    yield "Similar molecules, first search", partial(explainer.find_similar_molecules, sample[0], 6)
    yield "What-if swaps, first search", partial(explainer.score_swaps, sample[0])
    yield "Report", partial(render_report, runs[0])
    yield "Descriptors and clusters", lambda: QuasarCluster().fit(computed_descriptors(data.molecules))
    yield (
        "Simulate 10 replications",
        lambda: list(replicate(plant(data.molecules, PLANTED, size=300), replications=10)),
    )


def time_library(workload: Workload, directory: Path) -> None:
    small = build_workload("example", directory)
    for _, feature in iterate_features(
        read_dataset(*small.files).subset(slice(400)), small.target, directory
    ):
        feature()
    stop_workers()
    print_header("Library", "Seconds", "Peak MiB")
    with measure_cost() as cost:
        data = read_dataset(*workload.files)
    print_row(f"Read {len(data):,} molecules", *cost.formatted)
    stop_workers()
    for name, feature in iterate_features(data, workload.target, directory):
        with measure_cost() as cost:
            feature()
        print_row(name, *cost.formatted)


def time_cli(workload: Workload, directory: Path) -> None:
    model = directory / "model.pathboost"
    commands = {
        "--help": [],
        "inspect": workload.files,
        "fit": [*workload.files, "--target", workload.target, "--output", model],
        "predict": [model, *workload.files, "--output", directory / "predictions.csv"],
        "explain": [model, "N->[Pt](<-N)(Cl)Cl"],
        "report": [model, *workload.files, "--output", directory / "report.html"],
        "cluster": [*workload.files, "--output", directory / "clusters.csv"],
        "simulate": [*workload.files, *(f"--path={path}" for path in PLANTED), "--replications", 10],
    }
    print_header("Command", "Seconds", "Peak MiB")
    for name, arguments in commands.items():
        print_row(f"`{name}`", *run_command(name, *arguments)[0].formatted)


def time_dashboard(workload: Workload, _: Path) -> None:
    cost, tables = run_python("-m", "benchmarks.pages", workload.target, *workload.files)
    print(
        f"\n{tables.strip()}\n\nPeak of the training, the server and Chromium together: {cost.peak_mib:,.0f} MiB."
    )


def main() -> None:
    interfaces = {
        "library": partial(run_in_fresh_process, time_library),
        "cli": time_cli,
        "dashboard": time_dashboard,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", choices=WORKLOAD_NAMES, default=WORKLOAD_NAMES)
    parser.add_argument("--through", nargs="+", choices=interfaces, default=list(interfaces))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        for name in options.data:
            print(f"\n### {name}", flush=True)
            workload = build_workload(name, Path(directory))
            for interface in options.through:
                interfaces[interface](workload, Path(directory))


if __name__ == "__main__":
    main()
