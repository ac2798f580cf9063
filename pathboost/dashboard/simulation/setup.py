"""The form that configures a simulation, and the background job that runs it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.form_memory import bind_widget, get_memory
from pathboost.dashboard.job_button import show_job_button
from pathboost.dashboard.jobs import Job
from pathboost.dashboard.widgets import escape_markdown, show_error
from pathboost.exceptions import InputError
from pathboost.molecules.example import load_example
from pathboost.molecules.molecule import Molecule
from pathboost.plots.theme import format_path
from pathboost.simulation.designs import (
    DEFAULT_NOISE,
    MIN_MOLECULES,
    SCENARIOS,
    Design,
    build_scenario,
    count_path_support,
    plant,
)
from pathboost.simulation.replications import DEFAULT_PATIENCE, SIMULATED_RECIPES, Replication, replicate
from pathboost.simulation.summary import Results

JOB_KEY = "simulation"
_CUSTOM_SCENARIO = 0
_MAX_PATH_OPTIONS = 2000  # paths in the menu; any other can be typed
_LAST_SIMULATION_KEY = "simulation-last"
_NOISE_LEVELS = [0.0, 0.05, 0.1, 0.2, 0.5, 0.8, 1.1, 1.4, 1.7, 3.0, 5.0]


class CustomTruth(NamedTuple):
    """The arguments of `plant` that the form sets."""

    paths: dict[str, float | None]
    noise: list[float]
    size: int


@dataclass(frozen=True)
class SimulationSettings:
    """The values of the form."""

    truth: int | CustomTruth  # a scenario's number, or the user's paths
    molecules_key: str
    recipes: list[str]
    replication_count: int
    patience: int
    seed: int

    def describe_run(self) -> str:
        """Return a sentence with the settings that the results do not show otherwise."""
        patience = f", and Classic's patience {self.patience}" if "classic" in self.recipes else ""
        return f"The seed was {self.seed}{patience}."


class Simulation(NamedTuple):
    """Results, which may be partial, with the settings that produced them."""

    title: str
    settings: SimulationSettings
    results: Results


def get_last_simulation() -> Simulation | None:
    """Return the workspace's latest simulation that has at least one fit."""
    return get_memory().get(_LAST_SIMULATION_KEY)


def show_setup(is_running: bool) -> SimulationSettings:
    """Show the form and return its values. Start the job when it is submitted, unless a value is invalid."""
    with st.container(border=True):
        with st.container(horizontal=True, gap="large"):
            scenario_number = st.segmented_control(
                "The truth",
                [*SCENARIOS, _CUSTOM_SCENARIO],
                required=True,
                format_func=lambda option: f"Scenario {option}" if option else "My own paths",
                help="The scenarios are those of the PathBoost paper.",
                **bind_widget("simulation-scenario", 1),
            )
            source, key, molecules = _choose_molecules()
        if scenario_number:
            st.caption(SCENARIOS[scenario_number].summary)
        truth = scenario_number or _choose_custom_truth(key, molecules)
        with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
            settings = _choose_run_settings(truth, key)
            is_submitted = show_job_button(
                "Run the simulation",
                "start-simulation",
                type="primary",
                icon=":material/play_arrow:",
                disabled=is_running,
            )
    if is_submitted:
        title = f"{f'Scenario {scenario_number}' if scenario_number else 'Your paths'}, on {source}"
        try:
            _start_simulation(title, settings, molecules)
        except InputError as error:
            show_error(str(error))
        else:
            st.rerun()
    return settings


def _choose_run_settings(truth: int | CustomTruth, molecules_key: str) -> SimulationSettings:
    recipes = st.pills(
        "Recipes",
        SIMULATED_RECIPES,
        selection_mode="multi",
        format_func=str.capitalize,
        **bind_widget("simulation-recipes", [SIMULATED_RECIPES[0]]),
    )
    help_text = "Each one draws new noise and a new 80/20 split. The paper used 200."
    replication_count = st.number_input(
        "Replications", 1, 1000, help=help_text, width=140, **bind_widget("simulation-count", 20)
    )
    help_text = "Classic stops after this many steps with no better cross-validated error. The paper used 3."
    patience = st.number_input(
        "Patience", 1, 200, help=help_text, width=140, **bind_widget("simulation-patience", DEFAULT_PATIENCE)
    )
    seed = st.number_input("Seed", 0, 2**31, width=140, **bind_widget("simulation-seed", 0))
    return SimulationSettings(truth, molecules_key, sorted(recipes), replication_count, patience, seed)


def _choose_molecules() -> tuple[str, str, list[Molecule]]:
    """Return the display name, cache key and molecules of the example or the loaded data set."""
    record = state.get_dataset_record()
    options = ["The example", "The loaded data set"] if record else ["The example"]
    choice = st.segmented_control(
        "The molecules", options, required=True, **bind_widget("simulation-molecules", options[0], options)
    )
    if record and choice != options[0]:
        return record.name, state.get_dataset_key(), state.open_dataset(record).molecules
    return "the example", "example", _load_example_molecules()


def _choose_custom_truth(key: str, molecules: list[Molecule]) -> CustomTruth:
    """Show the controls for user-defined true paths."""
    support = _count_path_support(key, molecules)
    if support.empty:
        st.info("These molecules have no metal, so there is no path to plant. Use the example.")
        return CustomTruth({}, list(DEFAULT_NOISE), MIN_MOLECULES)
    left, right = st.columns(2, gap="large")
    with left:
        default_paths = support.index[support.index.str.count("-") == 2][:2].tolist()
        paths = st.multiselect(
            "Paths to plant",
            support.index[:_MAX_PATH_OPTIONS].tolist(),
            # The search matches these labels, so they keep the hyphens that users type.
            format_func=lambda path: f"{path} ({support[path]:,})" if path in support else path,
            accept_new_options=True,
            filter_mode="contains",
            help="Type a path, such as Ni-N-C. In brackets, how many molecules have it.",
            **bind_widget(f"simulation-paths-{key}", default_paths),
        )
        with st.container(horizontal=True):
            noise = st.multiselect(
                "Noise variance",
                _NOISE_LEVELS,
                help="Choose several to see the test error against the noise.",
                **bind_widget("simulation-noise", list(DEFAULT_NOISE)),
            )
            size = st.number_input(
                "Molecules",
                MIN_MOLECULES,
                20_000,
                help="At most this many are drawn, from those with a metal of your paths.",
                width=140,
                **bind_widget("simulation-size", 300),
            )
    with right, st.grid(2, min_column_width=170):
        coefficients = {
            path: st.number_input(
                f"Effect of {escape_markdown(format_path(path))}",
                value=None,
                step=0.1,
                placeholder="random",
                help="What each occurrence adds to the target. If empty, it is drawn by the paper's rule.",
                **bind_widget(f"simulation-effect-{path}", None),
            )
            for path in paths
        }
    return CustomTruth(coefficients, sorted(noise), size)


def _start_simulation(title: str, settings: SimulationSettings, molecules: list[Molecule]) -> None:
    """Check `settings`, and start the job. An InputError leaves the previous job in place."""
    with st.spinner("Planting the paths"):
        if isinstance(settings.truth, CustomTruth):
            design = plant(molecules, *settings.truth, seed=settings.seed)
        else:
            design = build_scenario(settings.truth, molecules, settings.seed)
    # n_jobs=1: starting worker processes takes longer than most of these simulations.
    fits = replicate(
        design,
        settings.recipes,
        settings.replication_count,
        settings.seed,
        n_jobs=1,
        patience=settings.patience,
    )
    state.start_job(JOB_KEY, partial(_run_simulation, title, settings, design, fits, get_memory()))


def _run_simulation(
    title: str,
    settings: SimulationSettings,
    design: Design,
    fits: Iterator[Replication],
    memory: dict[str, Any],
    job: Job,
) -> None:
    """Consume `fits` until all are done or a stop is requested, and store the results so far in `memory`."""
    fit_count = settings.replication_count * len(settings.recipes) * len(design.noise)
    finished: list[Replication] = []
    for fit in fits:
        finished.append(fit)
        simulation = Simulation(title, settings, Results(design, tuple(finished)))
        memory[_LAST_SIMULATION_KEY] = simulation
        message = f"Replication {fit.number + 1} of {settings.replication_count}"
        if job.report_progress(len(finished) / fit_count, message, simulation):
            break


@st.cache_resource(show_spinner="Opening the example")
def _load_example_molecules() -> list[Molecule]:
    return load_example().molecules


@st.cache_resource(max_entries=8, ttl="2h", show_spinner="Listing the paths")
def _count_path_support(key: str, _molecules: list[Molecule]) -> pd.Series:
    return count_path_support(_molecules)
