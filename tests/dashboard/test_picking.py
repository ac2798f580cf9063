"""A data set that is too large for a select box is searched on the server."""

from streamlit.testing.v1 import AppTest

from pathboost.dashboard.explain import molecule_picker


def show_picker_page(molecules):
    import streamlit as st

    from pathboost.dashboard.explain.molecule_picker import choose_rows

    st.text(choose_rows(molecules, "picking", default_row=1000))


def test_search_finds_any_molecule_and_preserves_selection(monkeypatch, example):
    monkeypatch.setattr(molecule_picker, "_MAX_OPTIONS", 100)
    app = AppTest.from_function(show_picker_page, default_timeout=60, args=[example.molecules]).run()
    assert len(app.selectbox[0].options) == molecule_picker._MAX_SEARCH_RESULTS + 1

    app.text_input[0].set_value("pb1404 PT").run()
    assert [option[:6] for option in app.selectbox[1].options] == ["PB1001", "PB1404"]
    app.selectbox[1].select(1403).run()
    assert app.text[0].value == "(1000, 1403)"

    app.text_input[0].set_value("nothing").run()
    assert app.toast[0].value == "No molecule matches the search."
    assert app.text[0].value == "(1000, 1403)"
