"""Selection of the class to explain, and a cache of one `Explainer` per run and class."""

import streamlit as st

from pathboost.dashboard import query_params, state
from pathboost.exceptions import InputError
from pathboost.study.explainer import Explainer
from pathboost.study.run import Run


def choose_explainer(run: Run, default_class: object = None, *, uses_dataset: bool = False) -> Explainer:
    """Return the explainer of `run`. With over two classes, show a select box for the parameter "class".

    With `uses_dataset`, a run that has no data is explained on the current data set, if the model accepts it.
    """
    dataset_key = state.get_dataset_key() if uses_dataset and run.data is None else ""
    classes = {str(label): label for label in run.model.class_labels_}
    if len(classes) <= 2:
        return _get_explainer(run.key, None, dataset_key, run)
    default = [str(default_class)] if str(default_class) in classes else []
    selected = query_params.get_option("class", [*default, *classes])
    help_text = "Contributions are log-odds of this class against all the others."
    query_params.show_selectbox(
        "Class to explain", "class", list(classes), selected, help=help_text, width=220
    )
    return _get_explainer(run.key, classes[selected], dataset_key, run)


@st.cache_resource(max_entries=12, ttl="2h", show_spinner=False)
def _get_explainer(key: str, target_class: object, dataset_key: str, _run: Run) -> Explainer:
    data = state.require_dataset() if dataset_key else None
    if data is not None:
        try:
            _run.model.predict(data.molecules[:1])
        except InputError:  # The data set lacks an input of the model.
            data = None
    return Explainer(_run, target_class, data=data)
