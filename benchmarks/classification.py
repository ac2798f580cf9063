"""The default classifier on the TU sets (stratified 10-fold) and on BBBP, beside the published figures.

python -m benchmarks.classification
"""

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score

from benchmarks.datasets import TU_SETS, load_split, read_benchmark_dataset
from benchmarks.measuring import print_header, print_row
from pathboost import PathBoostClassifier

# Accuracy in %, from arXiv:2605.08102: GINE, the best kernel, and PathBoost tuned on the test folds.
PUBLISHED = {
    "MUTAG": (82.8, 85.3, 89.1),
    "AIDS": (96.7, 99.0, 99.3),
    "PROTEINS_full": (71.5, 73.1, 79.0),
    "BZR": (82.5, 86.9, 86.8),
    "PTC_FM": (59.6, 62.8, 61.8),
}


def main() -> None:
    print_header("Set", "Enriched, %", "GINE", "Best kernel", "path_boost, tuned on the test folds")
    means = []
    for name in TU_SETS:
        data = read_benchmark_dataset(name)
        folds = StratifiedKFold(10, shuffle=True, random_state=0)
        scores = 100 * cross_val_score(PathBoostClassifier(), data.molecules, data.table["label"], cv=folds)
        means.append(scores.mean())
        print_row(name, f"{scores.mean():.1f} ± {scores.std():.1f}", *PUBLISHED[name])
    print_row(
        "Mean", *(f"{value:.1f}" for value in (np.mean(means), *np.mean(list(PUBLISHED.values()), axis=0)))
    )

    split = load_split("BBBP")
    model = PathBoostClassifier().fit(split.train, split.y_train)
    print_header("Set", "ROC AUC")
    print_row("BBBP", f"{roc_auc_score(split.y_test, model.decision_function(split.test)):.3f}")


if __name__ == "__main__":
    main()
