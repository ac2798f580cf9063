"""The search for new complexes: its form, its background job, and its results."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import streamlit as st

from pathboost.dashboard import query_params, state
from pathboost.dashboard.design.goal_form import choose_goals
from pathboost.dashboard.design.ligand_form import choose_replacements
from pathboost.dashboard.design.parent import show_input_values
from pathboost.dashboard.design.results import show_candidate, show_results
from pathboost.dashboard.job_button import show_job_button
from pathboost.dashboard.jobs import Job
from pathboost.dashboard.widgets import show_error, show_job_progress
from pathboost.design.candidate_space import MAX_COMBINATIONS, CandidateSpace
from pathboost.design.enumeration import build_candidate_space
from pathboost.design.goals import Goal
from pathboost.design.parents import list_ligand_sets, to_designable
from pathboost.design.ranking import CandidateCounts, search_candidates
from pathboost.exceptions import InputError
from pathboost.molecules.dataset import Dataset
from pathboost.molecules.molecule import Molecule
from pathboost.parallel import use_dask_cluster
from pathboost.study.design import DesignStudy, list_measured_molecules
from pathboost.study.explainer import Explainer
from pathboost.study.run import Run
from pathboost.study.scale import format_count

_SCHEDULER_VARIABLE = (
    "DASK_SCHEDULER_ADDRESS"  # Dask's own setting; a page never takes an address from a visitor
)


def show_search(explainer: Explainer, molecule: Molecule) -> None:
    """Show the current run's search, or its candidate in the parameter "candidate", and the form for a new one."""
    record = state.get_run_record()
    assert record is not None
    job_name = f"design {record.id}"
    job = state.get_job(job_name)
    study: DesignStudy | None = job.result if job else None
    if study and (row := query_params.get_index("candidate", len(study.ranking.table))) is not None:
        show_candidate(study, row)
        return
    with st.expander("Goals and ligands", expanded=job is None or not (study or job.is_active)):
        _show_form(explainer, molecule, job_name)
    if job and job.is_active:
        show_job_progress(job)
    elif job and job.error_message:
        show_error(job.error_message)
    elif study:
        show_results(study)


def _show_form(explainer: Explainer, molecule: Molecule, job_name: str) -> None:
    parent = to_designable(molecule)
    if not list_ligand_sets(parent):
        st.info("This molecule has no ligand on a metal to replace. Try its Substituents instead.")
        return
    st.markdown("**What should it be like?**")
    runs, goals = choose_goals()
    show_input_values(parent, runs)
    st.markdown("**What may change?**")
    replacements, mix_copies = choose_replacements(parent, explainer.ligand_pool)
    with st.container(horizontal=True):
        options = {
            "include_known": st.toggle("Include what is in the data", key="known", bind="query-params"),
            "include_flagged": st.toggle("Include what is flagged", key="flagged", bind="query-params"),
        }
        scheduler = os.environ.get(_SCHEDULER_VARIABLE)
        if scheduler and not st.toggle("Run on the Dask cluster", key="cluster", bind="query-params"):
            scheduler = None
    try:
        space = _build_space(id(molecule), _identify_lists(replacements), mix_copies, molecule, replacements)[
            0
        ]
    except InputError as error:
        show_error(str(error))
        return
    datasets = [run.data for run in runs if run.data is not None]
    if not datasets and explainer.data is not None:
        datasets = [explainer.data]
    if show_job_button(
        f"Rank {format_count(len(space), 'candidate')}",
        type="primary",
        key="rank",
        help=f"Symmetric duplicates count once. The limit is {MAX_COMBINATIONS:,} combinations.",
        disabled=goals is None or state.is_job_active(job_name),
    ):
        assert goals is not None
        state.start_job(job_name, partial(_run_search, space, runs, goals, datasets, options, scheduler))
        st.rerun()


def _identify_lists(replacements: dict[Molecule, list[Molecule]]) -> list[tuple[str, list[int]]]:
    """Return a cache key for `replacements`, whose listed ligands are cached objects."""
    return [(original.name, list(map(id, ligands))) for original, ligands in replacements.items()]


@st.cache_resource(max_entries=4, ttl="1h", show_spinner="Counting the candidates")
def _build_space(
    molecule_id: int,
    list_ids: list[tuple[str, list[int]]],
    mix_copies: bool,
    _molecule: Molecule,
    _replacements: dict[Molecule, list[Molecule]],
) -> tuple[CandidateSpace, object]:
    """Return the inputs too, so that their ids are not reused while the entry exists."""
    return build_candidate_space(_molecule, _replacements, mix_copies=mix_copies), (_molecule, _replacements)


def _run_search(
    space: CandidateSpace,
    runs: Sequence[Run],
    goals: Sequence[Goal],
    datasets: Sequence[Dataset],
    options: dict[str, Any],
    scheduler: str | None,
    job: Job,
) -> DesignStudy:
    def report_progress(counts: CandidateCounts) -> bool:
        return job.report_progress(
            counts.examined / len(space), f"Ranked {counts.examined:,} of {len(space):,}"
        )

    job.report_progress(0, f"Ranking {format_count(len(space), 'candidate')}")
    with use_dask_cluster(scheduler) if scheduler else nullcontext():
        ranking = search_candidates(
            space, goals, data=list_measured_molecules(datasets), callback=report_progress, **options
        )
    return DesignStudy(ranking, runs, space, datasets)
