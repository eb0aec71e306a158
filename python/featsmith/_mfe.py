"""Multi-Feature Extraction of Shafti & Pérez."""

from typing import Any

from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.metaestimators import available_if

from . import _parameters as check
from ._docs import documented
from ._predictor import Predictor
from ._training import Training


@documented
class MFE(ClassifierMixin, Predictor):
    """Finds sets of columns that only matter together, and makes a lookup table of each (Shafti & Pérez, 2007).

    Parameters
    ----------
    estimator : str or estimator, optional
        A native learner's name, or any scikit-learn classifier or pipeline. The default is `"tree"`.
    fitness : "mdl", "entropy" or "error", default="mdl"
        What the genetic algorithm minimises: description length, class entropy, or the learner's error.
    population_size : int, default=100
        Individuals in a generation.
    generations : int, default=350
        The most generations.
    max_stall : int, default=100
        Generations without a fitter individual after which the search ends.
    max_subsets : int, default=5
        The most tables.
    max_subset_size : int, default=6
        The most columns in one table.
    {common}

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted, in their own type.
    {attributes}
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        fitness: str = "mdl",
        population_size: int = 100,
        generations: int = 350,
        max_stall: int = 100,
        max_subsets: int = 5,
        max_subset_size: int = 6,
        categorical_features: Any = None,
        special_values: Any = None,
        ignore: Any = None,
        output: str = "append",
        clip: bool = True,
        cv: Any = 5,
        max_time: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            categorical_features=categorical_features,
            special_values=special_values,
            ignore=ignore,
            output=output,
            clip=clip,
            cv=cv,
            max_time=max_time,
            n_jobs=n_jobs,
            random_state=random_state,
        )
        self.estimator = estimator
        self.fitness = fitness
        self.population_size = population_size
        self.generations = generations
        self.max_stall = max_stall
        self.max_subsets = max_subsets
        self.max_subset_size = max_subset_size

    def _task(self, training: Training, options: dict[str, Any]) -> str:
        return "classification"

    def _method(self) -> dict[str, Any]:
        counts = ("population_size", "generations", "max_stall", "max_subsets", "max_subset_size")
        return {"mfe": {"fitness": check.text("fitness", self.fitness), **check.each(check.whole, self, *counts)}}

    @available_if(Predictor._has_probabilities)
    def predict_proba(self, X: Any) -> Any:
        """The probability of each of `classes_`, for each row."""
        return self._probabilities(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of the predictions."""
        return self._score(accuracy_score, X, y, sample_weight)
