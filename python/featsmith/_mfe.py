"""Multi-Feature Extraction of Shafti & Pérez."""

from typing import Any

from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.metaestimators import available_if

from . import _parameters as table
from ._backend import backend_for
from ._docs import documented
from ._predictor import Predictor
from ._training import Training


@documented
class MFE(ClassifierMixin, Predictor):
    """Finds sets of columns that only matter together, and makes a lookup table of each (Shafti & Pérez, 2007).

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted, in their own type.
    {attributes}
    """

    _search = "mfe"
    _parameter_table = (*table.MFE, *table.COMMON)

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
        self._store_parameters(locals())

    def _task(self, training: Training, options: dict[str, Any]) -> str:
        return "classification"

    @available_if(Predictor._has_probabilities)
    def predict_proba(self, X: Any) -> Any:
        """The probability of each of `classes_`, for each row."""
        return backend_for(X).predict_proba(self, X, None)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of the predictions."""
        return self._score(accuracy_score, X, y, sample_weight)
