"""The Feature Engineering Wrapper of La Cava & Moore."""

from typing import Any

from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if

from . import _checks as check
from . import _parameters as table
from ._backend import backend_for
from ._docs import documented
from ._predictor import Predictor
from ._training import Training


@documented
class FEW(Predictor):
    """Evolves a population of features that together feed a learner (La Cava & Moore, 2017).

    The arguments have the names of the original `few` package, and the defaults of the paper's Table 1.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}
    """

    _search = "few"
    _parameter_table = (*table.FEW, *table.COMMON)
    _usual_output = "features"

    def __init__(
        self,
        ml: Any = None,
        *,
        population_size: int | str = "3x",
        generations: int = 100,
        mutation_rate: float = 0.5,
        crossover_rate: float = 0.5,
        max_depth: int = 2,
        sel: str = "epsilon_lexicase",
        tourn_size: int = 2,
        fit_choice: str | None = None,
        scale_fitness: bool = True,
        elitism: bool = True,
        seed_with_ml: bool = True,
        max_stall: int = 100,
        erc: bool = False,
        classification: bool = False,
        operators: Any = None,
        scoring_function: Any = None,
        track_diversity: bool = False,
        verbosity: int = 0,
        categorical_features: Any = None,
        special_values: Any = None,
        ignore: Any = None,
        output: str = "features",
        clip: bool = True,
        cv: Any = 5,
        max_time: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._store_parameters(locals())

    def _task(self, training: Training, options: dict[str, Any]) -> str:
        return "classification" if check.flag("classification", self.classification) else "regression"

    @available_if(lambda self: self.classification and self._has_probabilities())
    def predict_proba(self, X: Any) -> Any:
        """The probability of each of `classes_`, for each row."""
        return backend_for(X).predict_proba(self, X, None)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy for a classification, and R² otherwise."""
        return self._score(accuracy_score if self.classification else r2_score, X, y, sample_weight)

    def print_model(self) -> str:
        """The model as text. As in the original package, it is returned for the caller to print."""
        return self.summary()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.classification:
            tags.estimator_type = "classifier"
            tags.classifier_tags = ClassifierTags()
        else:
            tags.estimator_type = "regressor"
            tags.regressor_tags = RegressorTags()
        return tags
