"""An estimator's parameters as the engine's options."""

from typing import Any

from . import _checks as check
from ._inputs import Inputs
from ._state import EstimatorState


def engine_options(estimator: EstimatorState, inputs: Inputs) -> dict[str, Any]:
    """The options that follow from the parameters and the columns. A fit adds those that depend on the target."""
    check.choice("output", estimator.output, check.OUTPUTS)
    search_settings: dict[str, Any] = {}
    options: dict[str, Any] = {"method": {estimator._search: search_settings}}
    for parameter in estimator._parameter_table:
        value = getattr(estimator, parameter.name)
        section = search_settings if parameter.in_search else options
        if parameter.convert is not None:
            section[parameter.option] = parameter.convert(parameter.name, value)
        elif parameter.convert_by_column is not None:
            section[parameter.option] = parameter.convert_by_column(inputs, parameter.name, value)
    options |= check.folds(estimator.cv)
    options["threads"] = estimator._threads()
    options["categorical"] = _categorical_columns(options, inputs)
    if not estimator._makes_predictions:
        options["keeps_link"] = True
    return options


def _categorical_columns(options: dict[str, Any], inputs: Inputs) -> list[str]:
    """Those that the user or their dtype calls categories, and those that name a series; but never the time."""
    series = [name for name in options.get("series", []) if name not in options["ignore"]]
    distinct = dict.fromkeys([*options["categorical"], *inputs.categorical_by_dtype(), *series])
    return [name for name in distinct if name != options.get("time")]
