"""A component that shows SVG drawings with download buttons, and reports clicks on atoms or cards."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.widgets import is_dark_theme, sanitize_file_name
from pathboost.locations import ASSETS
from pathboost.plots.depiction.svg import BACKGROUND
from pathboost.study.descriptions import describe_observation
from pathboost.study.explainer import Explainer

_SCRIPT = (ASSETS / "drawings.js").read_text(encoding="utf-8")
_STYLE = (ASSETS / "drawings.css").read_text(encoding="utf-8")

CARD_SIZE = (280, 210)


class Card(NamedTuple):
    """One drawing. `file_stem` names its download, and `caption` is shown only with a `title`."""

    svg: str
    file_stem: str
    title: str = ""
    caption: str = ""


def show_drawings(
    cards: Sequence[Card],
    key: str,
    click_target: Literal["atoms", "cards", "none"] = "none",
    on_click: Callable[[int], None] = lambda index: None,
    scroll_to_top: bool = False,
) -> int | None:
    """Show `cards` side by side, and return the index of the atom or card that was just clicked, if any.

    `on_click` gets that index before the rerun. With `scroll_to_top`, a click on a card scrolls the page up.
    """
    card_data = [card._asdict() | {"file_stem": sanitize_file_name(card.file_stem)} for card in cards]
    click_options = {"click_target": click_target, "scroll_to_top": scroll_to_top}
    background = BACKGROUND[is_dark_theme()]
    return st.components.v2.component("drawings", js=_SCRIPT, css=_STYLE)(
        key=key,
        data={"cards": card_data, "background": background, **click_options},
        on_clicked_change=lambda: on_click(st.session_state[key]["clicked"]),
    )["clicked"]


def show_molecule_gallery(explainer: Explainer, drawings: dict[int, tuple[str, str]], key: str) -> None:
    """Show `drawings`, which maps data rows to (SVG, note). A click opens the molecule on its own page."""
    assert explainer.data is not None
    cards = []
    for row, (svg, note) in drawings.items():
        name = explainer.data.molecules[row].name
        observation = (
            "" if explainer.run.data is None else f"observed {describe_observation(explainer.run, row)}"
        )
        caption = " · ".join(filter(None, (note, observation)))
        cards.append(Card(svg, file_stem=name, title=name, caption=caption))
    clicked = show_drawings(cards, key, click_target="cards", scroll_to_top=True)
    if clicked is not None and clicked < len(cards):
        state.open_molecule(list(drawings)[clicked])
