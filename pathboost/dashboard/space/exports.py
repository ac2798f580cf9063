"""The tabs below the map: bias-removing weights, a cluster split, a diverse subset and the cluster table."""

import pandas as pd
import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.space.map_view import show_gallery
from pathboost.dashboard.space.settings import bind_setting
from pathboost.dashboard.space.view import ClusteringView
from pathboost.dashboard.widgets import escape_markdown, show_chart, show_download_button, show_table
from pathboost.molecules.io.export import to_csv
from pathboost.plots.charts.space import plot_cluster_sizes, plot_group_balance, plot_loadings
from pathboost.study.plan import Plan
from pathboost.study.splits import choose_test_rows

_MAX_SUBSET_SIZE = 5000


def show_export_tabs(view: ClusteringView) -> None:
    bias_tab, subset_tab, loadings_tab, table_tab = st.tabs(
        ["Is my set biased?", "A diverse few", "Loadings", "Table"]
    )
    with bias_tab:
        _show_bias_tab(view)
    with loadings_tab:
        st.caption("What each component stands for: its correlation with the descriptors that shape it most.")
        show_chart(plot_loadings(view.clustering.model.loadings_), "loadings")
    with table_tab:
        cluster_table = _show_cluster_table(view)
    with subset_tab:
        _show_diverse_subset(view, cluster_table)


def _show_bias_tab(view: ClusteringView) -> None:
    """Show the buttons that open the Train page with cluster weights or with a cluster split."""
    clustering = view.clustering
    metals = view.metals[clustering.codes.index]
    disabled_reason = _get_disabled_reason(view)
    if disabled_reason:
        st.info(escape_markdown(disabled_reason))
    elif view.leak_warning:
        st.warning(escape_markdown(f"{view.leak_warning} Leave those columns out before you train."))
    grid = st.grid(2, min_column_width=320, gap="large")
    left, right = grid.container(), grid.container()
    with left:
        st.markdown("**Give every cluster an equal say**")
        st.caption(
            "Each molecule is weighted by one over its cluster's size, so crowded regions count for less. "
            "A random fifth is first set aside for testing, and has no say in the weights."
        )
        if st.button("Train with these weights", icon=":material/balance:", disabled=bool(disabled_reason)):
            is_test, _ = choose_test_rows(clustering.data, Plan(target=""))
            state.open_train_with_split(is_test, "random split", clustering.compute_training_weights(is_test))
        if metals.nunique() > 1:
            show_chart(
                plot_group_balance(metals, clustering.model.weights_), "metals with and without weights"
            )
    with right:
        st.markdown("**Test on clusters that the model has not seen**")
        st.caption(
            "Whole clusters, with about a fifth of the molecules, are held out. Expect a larger error."
        )
        if st.button(
            "Train with a cluster split", icon=":material/call_split:", disabled=bool(disabled_reason)
        ):
            state.open_train_with_split(clustering.split_by_cluster().to_numpy(), "cluster split")
        show_chart(plot_cluster_sizes(clustering.codes), "cluster sizes")


def _get_disabled_reason(view: ClusteringView) -> str:
    """Return why these clusters cannot be used for training, or "" if they can."""
    if view.uses_target:
        return f"{view.leak_warning} Leave the target out."
    if len(view.clustering.codes) < len(view.clustering.data):
        return "Training needs a cluster for every molecule. Clear the choice of metals and rows."
    return ""


def _show_cluster_table(view: ClusteringView) -> pd.DataFrame:
    """Show and return the data table with added component, cluster code and weight columns."""
    with st.container(horizontal=True):
        help_text = "Leave it empty to leave this out."
        defaults = {"Component prefix": "PCA", "Code column": "cluster", "Weight column": "cluster_weight"}
        names = [
            st.text_input(label, help=help_text, width=200, **bind_setting(label, view.record, name)).strip()
            for label, name in defaults.items()
        ]
    prefix, code, weight = names
    if renaming := view.clustering.describe_renaming(prefix, code, weight):
        st.info(escape_markdown(renaming))
    cluster_table = view.clustering.build_table(prefix, code, weight)
    show_table(cluster_table, "clusters", placeholder="")
    return cluster_table


def _show_diverse_subset(view: ClusteringView, cluster_table: pd.DataFrame) -> None:
    clustering = view.clustering
    st.caption(
        "The most central member of each cluster, the farthest clusters first. "
        "For a choice of reagents or ligands, load their SMILES as the data set."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        max_size = min(len(clustering.codes), _MAX_SUBSET_SIZE)
        binding = bind_setting("subset-size", view.record, min(12, max_size), range(1, max_size + 1))
        subset_size = st.number_input("How many molecules", 1, max_size, width=200, **binding)
        show_download_button(
            "Download the subset",
            lambda: to_csv(clustering.build_diverse_table(cluster_table, subset_size)),
            "diverse subset",
            "csv",
        )
    show_gallery(view, clustering.select_diverse_rows(subset_size), "diverse")
