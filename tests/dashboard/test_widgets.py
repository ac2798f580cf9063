import pandas as pd
import streamlit as st

from pathboost.dashboard.score_formatting import build_score_column_config
from pathboost.dashboard.widgets import align_decimals


def test_columns_in_the_unit_of_the_target_share_their_decimals():
    frame = pd.DataFrame({"Observed": [-149.2], "Prediction": [110.1], "Error": [58.3], "R²": [0.9]})
    changed = align_decimals(frame, build_score_column_config(frame))
    formats = {name: column["type_config"]["format"] for name, column in changed.items()}
    assert formats == dict.fromkeys(["Observed", "Prediction", "Error"], "%.1f")


def test_a_score_drawn_as_a_bar_keeps_its_format():
    frame = pd.DataFrame({"contribution": [100.0]})
    assert not align_decimals(frame, {"contribution": st.column_config.ProgressColumn(format="%.1f")})
