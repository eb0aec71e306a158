"""A fitted estimator as a model file."""

import json
import os
import pickle

from . import _featsmith as engine
from ._results import warn
from ._state import EstimatorState


def save_model(estimator: EstimatorState, path: str | os.PathLike[str]) -> None:
    """Writes the model file, and beside it a pickle if the file cannot hold the learner."""
    model = estimator._current_model()
    model.save(path, reading_json(estimator))
    if hasattr(estimator, "estimator_"):
        _pickle_beside(estimator, path)
    elif model.holds_training_rows:
        warn("the model file holds training rows, which this learner needs to predict")


def _pickle_beside(estimator: EstimatorState, path: str | os.PathLike[str]) -> None:
    assert estimator._learner is not None
    reason = f"a model file cannot hold {estimator._learner.name}"
    try:
        pickled = pickle.dumps(estimator)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise ValueError(f"only the features were saved, since {reason}, and pickling failed: {error}") from error
    pickle_path = f"{os.fspath(path)}.pickle"
    engine.write_file(pickle_path, pickled)
    warn(f"{reason}, so it will load as a FeatsmithTransformer; the whole estimator is pickled in {pickle_path}")


def reading_json(estimator: EstimatorState) -> str:
    """The model file's `reading`: how the command read its table, and what only `load` needs."""
    has_usual_output = estimator.output == estimator._usual_output and estimator._learner is None
    hints = {
        "output": None if has_usual_output else estimator.output,
        "labels": None if estimator._labels is None else estimator._labels.unusual_dtype(),
        "unnamed": not hasattr(estimator, "feature_names_in_"),
        "columns": estimator._column_labels,
        "transformer": not estimator._makes_predictions,
    }
    # Only what `load` could not guess is written, so that the usual model equals the command's byte for byte.
    hints = {key: value for key, value in hints.items() if value}
    reading = dict(estimator._reading)
    if hints:
        reading["python"] = hints
    return json.dumps(reading or None)
