"""The choice of where a call's work runs: in memory, or on Dask."""

from typing import Any, Protocol

from . import _in_memory, _on_dask
from ._blocks import is_dask
from ._history import Past
from ._state import EstimatorState
from ._training import Edit, Rows
from ._validating import Asked


class Backend(Protocol):
    """The functions of the modules `_in_memory` and `_on_dask`. Most do the work of the estimator's method."""

    def fit(self, estimator: EstimatorState, rows: Rows, edit: Edit | None) -> None: ...

    def fit_transform(self, estimator: EstimatorState, rows: Rows) -> Any: ...

    def transform(self, estimator: EstimatorState, X: Any, history: Any) -> Any: ...

    def predict(self, estimator: EstimatorState, X: Any, history: Any) -> Any: ...

    def predict_proba(self, estimator: EstimatorState, X: Any, history: Any) -> Any: ...

    def predict_interval(self, estimator: EstimatorState, X: Any, coverage: float, history: Any) -> Any: ...

    def explain(self, estimator: EstimatorState, X: Any, by: str, history: Any) -> Any: ...

    def reasons(self, estimator: EstimatorState, X: Any, n: int, toward: str, label: Any, history: Any) -> Any: ...

    def predict_points(self, estimator: EstimatorState, X: Any, history: Any) -> Any: ...

    def tallies(self, estimator: EstimatorState, rows: Rows, asked: Asked, history: Any) -> list[bytes]:
        """What `validate` keeps of each part of the rows."""

    def predict_for_scoring(self, estimator: EstimatorState, rows: Rows, past: Past | None) -> tuple[Any, Any, Any]:
        """The predictions, the target and the weights in memory, row by row."""

    def prepare_for_refit(self, estimator: EstimatorState, X: Any) -> Any:
        """`X`, with an empty column for each that it lacks and the fit did not read."""

    def rows_for_resizing(self, estimator: EstimatorState, rows: Rows) -> Rows:
        """The rows in memory to which `with_size` fits the learner."""


def backend_for(X: Any) -> Backend:
    """The back end that takes this kind of `X`."""
    if is_dask(X):
        return _on_dask
    return _in_memory
