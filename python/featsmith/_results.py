"""What a fitted estimator hands to its user."""

import html
import inspect
import json
import os
import sys
import warnings
from dataclasses import dataclass, field
from typing import Any

from . import _featsmith as engine


def warn(*messages: str) -> None:
    """Raises each message as a warning at the user's own line."""
    level = 1
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("featsmith", "sklearn"):
        level += 1
        frame = frame.f_back
    # Dask's own function also sends a worker's warning to the client, where the user is.
    raise_warning = sys.modules.get("distributed", warnings).warn
    for message in messages:
        raise_warning(message, UserWarning, stacklevel=level)


@dataclass(frozen=True)
class Feature:
    """One feature of a fitted estimator. In a notebook it shows its picture from the report.

    Attributes
    ----------
    name : str
        Its column in the output of `transform`, such as `f1_carat_depth`.
    formula : str
        In the user's column names and units. It can be given back as a fixed feature, whose values are fitted anew.
    kind : str
        `"curve"`, `"table"`, `"surface"`, `"rule"` or `"formula"`.
    columns : list of str
        The input columns that it reads.
    complexity : int
        The nodes of the formula.
    importance : float
        Its Shapley share of what the features explain together. The shares add up to 1.
    coef : float, list of float or None
        Its coefficient in a linear learner, or one for each of several classes.
    tables : list of dict
        The `columns`, `prior` and `cells` of each lookup, curve or surface. A cell has `levels`, a `value` and its
        training `rows`. A curve or surface also has the `knots` of each side, which are None for a category.
    range : tuple of float
        The least and the greatest value in training.
    islands : int or None
        In how many of the folds that it searched the default search found a feature like it.
    """

    name: str
    formula: str
    columns: list[str] = field(repr=False)
    complexity: int = field(repr=False)
    importance: float
    coef: float | list[float] | None = field(repr=False)
    tables: list[dict[str, Any]] = field(repr=False)
    range: tuple[float, float] = field(repr=False)
    islands: int | None = field(repr=False)
    _nodes: list[dict[str, Any]] = field(repr=False)
    _schema: dict[str, Any] = field(repr=False)

    @property
    def kind(self) -> str:
        """The feature's form."""
        return engine.feature_kind(json.dumps(self._nodes))

    def __hash__(self) -> int:
        return hash((self.name, self.formula))

    def _belong_to(self, model: engine.Model, position: int) -> None:
        # This is no field, so that `dataclasses.asdict` keeps giving plain data.
        object.__setattr__(self, "_place", (model, position))

    def _repr_html_(self) -> str | None:
        if not hasattr(self, "_place"):
            return None
        model, position = self._place
        return str(model.picture(position))

    def to_sympy(self) -> Any:
        """The formula as a SymPy expression. It needs the package `sympy`."""
        from ._sympy import to_sympy

        return to_sympy(self._nodes, self._schema)


class Report:
    """A model's report: one HTML page that needs no network. It shows itself in a notebook.

    Attributes
    ----------
    html : str
        The whole page.
    """

    def __init__(self, html: str) -> None:
        self.html = html

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the page to a file."""
        engine.write_file(path, self.html.encode())

    def __str__(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return f"<featsmith.Report of {len(self.html):,} characters>"

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles out of the notebook, and the notebook out of the page's reach.
        return (
            f'<iframe sandbox="" title="featsmith report" srcdoc="{html.escape(self.html)}" '
            'style="width: 100%; height: 720px; border: 0"></iframe>'
        )
