"""The estimators' docstrings, filled in from the table of parameters."""

import inspect
import re
import textwrap
from collections.abc import Sequence
from typing import TypeVar

from ._parameters import AS_ABOVE, Parameter
from ._state import EstimatorState

Class = TypeVar("Class", bound=type[EstimatorState])

_ATTRIBUTES = """\
features_ : list of Feature
    Most important first. It is empty when nothing helped. The default search's linear model is then a constant,
    and any other learner runs on the raw columns.
metric_ : str
    The name of the score. Higher is always better.
baseline_score_, validation_score_ : float
    The learner's held-out score on the raw columns, and with the features. NaN if the fit was stopped first.
readable_score_, learner_share_ : float
    Where another learner is weighed against the readable model: that model's score, and the learner's share of
    each prediction. Otherwise NaN and 1.
scores_ : dict
    The held-out scores by each metric that suits the task, such as `"d2"` (deviance explained) or `"roc_auc"`.
link_ : str
    The link that was used.
intercept_ : float or ndarray
    The constant of a linear learner's predictor.
fold_scores_ : ndarray
    The scores whose mean is `validation_score_`.
history_ : list of dict
    The search's `generation`, `score`, number of `features` and `diversity`, as it went.
seed_ : int
    The seed that repeats this fit."""


def documented(cls: Class) -> Class:
    """Replaces the lines `{parameters}` and `{attributes}` in the class's docstring."""
    sections = {"parameters": _describe(cls._parameter_table), "attributes": _ATTRIBUTES}

    def indented_section(line: re.Match[str]) -> str:
        return textwrap.indent(sections[line["section"]], line["indent"])

    if cls.__doc__:
        cls.__doc__ = re.sub(r"(?m)^(?P<indent> *)\{(?P<section>\w+)\}$", indented_section, cls.__doc__)
    return cls


def _describe(parameters: Sequence[Parameter]) -> str:
    """The parameters in the style of numpydoc."""
    groups: list[list[Parameter]] = []
    for parameter in parameters:
        if parameter.doc == AS_ABOVE:
            groups[-1].append(parameter)
        else:
            groups.append([parameter])
    lines = []
    for group in groups:
        names = ", ".join(parameter.name for parameter in group)
        type_line, _, meaning = inspect.cleandoc(group[0].doc).partition("\n")
        lines.append(f"{names} : {type_line}")
        lines.append(textwrap.indent(meaning, "    "))
    return "\n".join(lines)
