"""The dashboard's pages, with their titles, icons and sidebar groups."""

from pathlib import Path
from typing import NamedTuple

from pathboost.locations import APP_ROOT


class PageEntry(NamedTuple):
    group: str
    title: str
    icon: str


# Keyed by the name of the script in pages/, which is also the URL path. The first is the home page.
PAGES = {
    "data": PageEntry("Model", "Data", ":material/database:"),
    "train": PageEntry("Model", "Train", ":material/model_training:"),
    "performance": PageEntry("Model", "Performance", ":material/target:"),
    "importance": PageEntry("Explain", "Path importance", ":material/sort:"),
    "ligands": PageEntry("Explain", "Ligands", ":material/swap_vert:"),
    "molecules": PageEntry("Explain", "Molecules", ":material/hub:"),
    "predict": PageEntry("Use", "Predict", ":material/science:"),
    "design": PageEntry("Use", "Design", ":material/design_services:"),
    "chemical_space": PageEntry("Use", "Chemical space", ":material/scatter_plot:"),
    "how_it_works": PageEntry("Learn", "How it works", ":material/school:"),
    "simulation_lab": PageEntry("Learn", "Simulation lab", ":material/experiment:"),
}


def get_page_script(page: str) -> Path:
    """Return the path of the script for `page`, a key of `PAGES`."""
    return APP_ROOT / "pages" / f"{page}.py"
