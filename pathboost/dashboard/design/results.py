"""The results of a search: a short list, the Pareto front, and the explanation of one candidate."""

from typing import Any

import streamlit as st

from pathboost.dashboard import query_params
from pathboost.dashboard.explain.comparison import show_pair
from pathboost.dashboard.explain.drawings import CARD_SIZE, Card, show_drawings
from pathboost.dashboard.explain.elements import show_clickable_chart, show_findings
from pathboost.dashboard.explain.scope import SELECTION_PARAMETERS
from pathboost.dashboard.widgets import escape_markdown, is_dark_theme, show_download_button, show_table
from pathboost.design.export import to_sdf
from pathboost.design.shortlist import POOL_FACTOR
from pathboost.molecules.io.export import to_csv
from pathboost.plots.charts.design import plot_pareto_front
from pathboost.plots.drawing import draw_thumbnail
from pathboost.study.design import INDEPENDENCE_NOTE, DesignStudy

_DEFAULT_LIST_LENGTH = 8
_MAX_LIST_LENGTH = 48


def show_results(study: DesignStudy) -> None:
    """Show the findings, the short list, the Pareto front of two goals, and the table of the best candidates."""
    ranking = study.ranking
    assert study.space is not None
    show_findings(
        _list_findings(study), f"{study.space.parent.name}, changed toward {study.describe_goals()}"
    )
    if ranking.table.empty:
        return
    _show_short_list(study)
    if len(ranking.goals) == 2:
        _show_pareto_front(study)
    with st.expander(f"The best {len(ranking.table):,} as a table"):
        show_table(ranking.table, "ranked candidates")


def show_candidate(study: DesignStudy, row: int) -> None:
    """Compare the candidate at `row` of the ranking with its parent, and show its nearest measured molecule."""
    assert study.space is not None
    table = study.ranking.table
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Back to the list", icon=":material/arrow_back:", on_click=_select_candidate, args=[None])
        st.subheader(_format_title(study, row), anchor=False, width="content")
    left, right = st.columns([2, 1], gap="medium")
    with left:
        show_findings([*study.list_predictions(row), *study.list_reasons(row)], "Predicted, and why")
        st.code(table.at[row, "smiles"], language=None)
    if neighbour := study.find_neighbour(row):
        svg = draw_thumbnail(neighbour.molecule, CARD_SIZE, is_dark_theme())
        with right:
            show_drawings(
                [Card(svg, neighbour.molecule.name, "Nearest measured", study.describe_neighbour(row))],
                "nearest",
            )
    names = list(study.explainers)
    name = names[0]
    if len(names) > 1:
        name = query_params.show_segmented_control(
            "Explain", "explained", names, resets=SELECTION_PARAMETERS, format_func=escape_markdown
        )
    show_pair(study.explainers[name], (study.space.parent, study.ranking.molecules[row]))


def _list_findings(study: DesignStudy) -> list[str]:
    ranking = study.ranking
    assert study.space is not None
    findings = [ranking.counts.describe()]
    if ranking.counts.examined < len(study.space):
        findings.append(f"Stopped after {ranking.counts.examined:,} of {len(study.space):,} candidates.")
    if ranking.table.empty:
        return [*findings, "None is left. Under Goals and ligands, choose other lists or include these."]
    goal_noun = {1: "the goal", 2: "both goals"}.get(len(ranking.goals), "all goals")
    best = _format_probability(ranking.table["probability"].iloc[0])
    findings.insert(0, f"The best has a probability of {best} of meeting {goal_noun}.")
    notes = [INDEPENDENCE_NOTE] * (len(ranking.goals) > 1)
    return [*findings, " ".join([*notes, "A model cannot tell what can be made."])]


def _show_short_list(study: DesignStudy) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader("The short list", anchor=False)
        is_diverse = st.toggle(
            "Diverse",
            key="diverse",
            bind="query-params",
            help=f"Cluster {POOL_FACTOR} times as many of the best, as Chemical space does, and take each "
            "cluster's best.",
        )
        count = st.number_input(
            "Length",
            1,
            _MAX_LIST_LENGTH,
            _DEFAULT_LIST_LENGTH,
            step=4,
            key="count",
            bind="query-params",
            width=130,
        )
        rows = study.select_rows(count, is_diverse)
        molecules = [study.ranking.molecules[row] for row in rows]
        show_download_button("CSV", lambda: to_csv(study.build_short_list(rows)), "short list", "csv")
        show_download_button(
            "SDF", lambda: to_sdf(molecules, study.build_short_list(rows)), "short list", "sdf"
        )
    with st.spinner("Explaining the short list"):
        cards = [_build_card(study, row) for row in rows]
    show_drawings(
        cards,
        "short-list",
        click_target="cards",
        on_click=lambda index: _select_candidate(rows[index]),
        scroll_to_top=True,
    )
    st.caption(
        "Each shows its predictions with their intervals, then what each replacement changes, goal by goal. Click one."
    )


def _build_card(study: DesignStudy, row: int) -> Card:
    table = study.ranking.table
    reasons = ["\n".join(reason.rsplit(": ", 1)) for reason in study.list_reasons(row)]
    lines = [*study.list_predictions(row), "", *reasons]
    if neighbour := study.describe_neighbour(row):
        lines += ["", "Nearest measured: " + "\n".join(neighbour.rsplit(": ", 1))]
    flags = dict.fromkeys(filter(None, (table.at[row, f"{name} flags"] for name in study.explainers)))
    if flags:
        lines += ["", f"⚠ {'; '.join(flags)}"]
    svg = draw_thumbnail(study.ranking.molecules[row], CARD_SIZE, is_dark_theme())
    return Card(svg, f"candidate {row + 1}", _format_title(study, row), "\n".join(lines))


def _show_pareto_front(study: DesignStudy) -> None:
    st.subheader("The trade-off between the two goals", anchor=False)
    goals = study.ranking.goals
    titles = [f"probability of {name} {goal.describe()}" for name, goal in goals.items()]

    def on_click(point: dict[str, Any]) -> None:
        _select_candidate(point.get("customdata", [None])[0])

    show_clickable_chart(
        plot_pareto_front(study.ranking.table, list(goals), titles), "Pareto front", "pareto", on_click
    )
    st.caption("No candidate beats one on the front in both goals. Click a point for its explanation.")


def _format_title(study: DesignStudy, row: int) -> str:
    return f"Rank {row + 1} · probability {_format_probability(study.ranking.table.at[row, 'probability'])}"


def _format_probability(probability: float) -> str:
    return "under 1%" if probability < 0.01 else "over 99%" if probability > 0.99 else f"{probability:.0%}"


def _select_candidate(row: int | None) -> None:
    query_params.set_values(candidate=row, **dict.fromkeys(SELECTION_PARAMETERS))
