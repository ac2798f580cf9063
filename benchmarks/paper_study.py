"""The study of the PathBoost paper: the HOMO-LUMO gap of tmQMg, by `classic` with the paper's settings and by default.

python -m benchmarks.paper_study [RECIPE...]
"""

import sys

import numpy as np

from benchmarks.accuracy import fit_model, remove_test_coordinates
from benchmarks.datasets import load_split
from benchmarks.measuring import measure_cost, print_header, print_row, run_in_fresh_process

# Test MAE in mHa, as the paper gives it for itself and quotes it for others, on tmQMg's own graphs.
PUBLISHED = {"The paper": 15, "SchNet": 12, "EdgeUpdate": 10.2, "A network given DFT features": 6.02}
SETTINGS = {"classic": {"recipe": "classic", "patience": 69}, "enriched": {}}
LISTED_PATH_COUNT = 30


def measure_recipe(recipe: str) -> None:
    split = load_split("tmqmg")
    with measure_cost() as cost:
        model = fit_model(split, **SETTINGS[recipe])
    for inputs, each in (("connectivity", remove_test_coordinates(split)), ("all inputs", split)):
        errors = model.predict(each.test) - each.y_test
        squared_hartrees = np.mean((errors / 1000) ** 2)
        print_row(
            f"`{recipe}`, {inputs}",
            f"{np.abs(errors).mean():.3g}",
            f"{squared_hartrees:.2e}",
            *cost.formatted,
        )
    if recipe == "classic":
        paths = model.importance()["path"][:LISTED_PATH_COUNT]
        print_row(f"Its leading paths: {', '.join(paths)}", *[""] * 4)


def main() -> None:
    print_header("Model", "MAE, mHa", "MSE, Ha²", "Fit, s", "Peak MiB")
    for name, error in PUBLISHED.items():
        print_row(name, error, *[""] * 3)
    for recipe in sys.argv[1:] or SETTINGS:
        run_in_fresh_process(measure_recipe, recipe)


if __name__ == "__main__":
    main()
