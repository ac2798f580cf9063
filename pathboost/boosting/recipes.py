"""The table of recipes, with their defaults and capabilities."""

from collections.abc import Callable
from dataclasses import dataclass

from pathboost.boosting.additive_model import AdditiveModel
from pathboost.boosting.anchored import classic
from pathboost.boosting.attributes import learner as attributes
from pathboost.boosting.attributes.model import AttributesModel
from pathboost.boosting.base import Learner, Model, Options, Task
from pathboost.boosting.early_stopping import EarlyStopping
from pathboost.boosting.enriched import learner as enriched
from pathboost.boosting.losses import Loss
from pathboost.boosting.trees import learner as trees
from pathboost.boosting.trees.model import ForestModel

IMPORTANCE_KINDS = ("absolute", "relative", "contribution", "subtree")


@dataclass(frozen=True)
class Recipe:
    """A boosting algorithm. Higher layers read these fields and never compare recipe names."""

    title: str
    summary: str
    create_learners: Callable[[Task, Options], list[Learner]]  # returns one learner per output
    model_class: type[Model]
    learning_rate: float
    early_stopping: EarlyStopping
    classification_learning_rate: float | None = None  # None means `learning_rate`
    max_path_length: int = 6
    stops_on_mae: bool = False  # otherwise on the RMSE; classifiers always stop on the log loss
    needs_anchors: bool = False  # it fits a sub-model per anchor, on the paths that start there
    additive: bool = True  # a term's contribution depends on no other term
    importance_kinds: tuple[str, ...] = IMPORTANCE_KINDS
    supports_columns: bool = False  # it reads table columns, charge and multiplicity
    supports_separate: bool = False  # `separate=True` gives each anchor its own stopping step
    supports_nesting: bool = False  # its results include `prefix_correlations`
    supports_custom_learners: bool = False  # it reads `selector`, `base_learner` and `replace_nan_with`
    depends_on_row_order: bool = False  # it sums in float32, so callers sort the rows for reproducibility

    def get_learning_rate(self, loss: Loss) -> float:
        """Return the default learning rate for `loss`."""
        return (loss.is_classification and self.classification_learning_rate) or self.learning_rate

    def get_stop_metric(self, loss: Loss) -> int:
        """Return the index in `loss.metric_names` of the metric that early stopping monitors."""
        return loss.robust_metric if self.stops_on_mae else 0


RECIPES = {
    "enriched": Recipe(
        title="Enriched",
        summary="Accurate and still a plain sum: paths, rings, donors, electron counts and geometry.",
        create_learners=enriched.create_learners,
        model_class=AdditiveModel,
        learning_rate=0.75,
        classification_learning_rate=0.5,
        early_stopping=EarlyStopping(patience=150, growth=0.5, tolerance=0.008),
        stops_on_mae=True,
        supports_columns=True,
        depends_on_row_order=True,
    ),
    "classic": Recipe(
        title="Classic",
        summary="The published algorithm: element paths that leave the metal, one stump at a time.",
        create_learners=classic.create_learners,
        model_class=AdditiveModel,
        learning_rate=0.3,
        early_stopping=EarlyStopping(patience=300),
        needs_anchors=True,
        supports_separate=True,
        supports_nesting=True,
    ),
    "attributes": Recipe(
        title="Attributes",
        summary="Paths that leave the metal, with small trees on the numbers that their atoms and bonds carry.",
        create_learners=attributes.create_learners,
        model_class=AttributesModel,
        learning_rate=0.1,
        early_stopping=EarlyStopping(patience=400),
        needs_anchors=True,
        additive=False,
        supports_separate=True,
        supports_nesting=True,
        supports_custom_learners=True,
    ),
    "trees": Recipe(
        title="Trees",
        summary="LightGBM on the enriched terms: effects may interact, which shows what staying additive costs.",
        create_learners=trees.create_learners,
        model_class=ForestModel,
        learning_rate=0.25,
        classification_learning_rate=0.15,
        early_stopping=EarlyStopping(patience=50, growth=0.05, tolerance=0.003),
        stops_on_mae=True,
        additive=False,
        importance_kinds=("absolute", "contribution", "subtree"),
        supports_columns=True,
        depends_on_row_order=True,
    ),
}
