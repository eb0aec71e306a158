"""The classes of a target, in the user's own type."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _featsmith as engine
from ._columns import Floats, are_long, level_text


class Labels:
    """Translates between the engine's order of classes and scikit-learn's, which differ for text such as "10"."""

    def __init__(self, values: NDArray[Any], texts: Sequence[str]) -> None:
        self.values = values
        self.texts = list(texts)
        try:
            self._order = np.argsort(values)
        except TypeError:
            raise ValueError(f"Unknown label type: y mixes labels that cannot be sorted, {values.tolist()}") from None
        self.classes = values[self._order]

    @classmethod
    def parse(cls, texts: Sequence[str], kind: str, dtype: str | None) -> "Labels":
        """The labels of a model file. `dtype` is their NumPy type, if that was saved."""
        values: NDArray[Any] = np.array(texts, dtype=object)
        try:
            if kind == "boolean":
                values = values == "true"
            elif kind == "time":
                values = values.astype("datetime64[us]")
            elif kind == "number":
                values = values.astype(float)
                if np.all((values == np.trunc(values)) & (np.abs(values) < 2**63)):
                    values = values.astype(np.int64)
            return cls(values if dtype is None else values.astype(dtype), texts)
        except (TypeError, ValueError, OverflowError):
            raise ValueError("the model file is damaged: its classes do not match their type") from None

    def unusual_dtype(self) -> str | None:
        """The labels' NumPy type, unless `parse` gives them back well without it."""
        dtype = self.values.dtype
        if dtype in (object, bool, np.int64) and not are_long(self.values.tolist()):
            return None
        return dtype.str

    def position(self, label: Any) -> int:
        """The engine's position of the positive class, which by default is the last of `classes`."""
        if label is None:
            return int(self._order[-1])
        for position, (value, text) in enumerate(zip(self.values.tolist(), self.texts, strict=True)):
            if value == label or text == level_text(label):
                return position
        raise ValueError(f"positive_class {label!r} is not one of the classes {self.classes.tolist()}")

    def for_engine(self, label: Any) -> str | None:
        """The positive class as the engine's options hold it, where None is the last in the engine's own order."""
        is_engines_default = len(self.values) != 2 or self.position(None) == 1
        if label is None and is_engines_default:
            return None
        return self.texts[self.position(label)]

    def from_engine(self, text: str | None) -> Any:
        """The `positive_class` that means what `text` does in the engine's options."""
        if text is None and self.for_engine(None) is None:
            return None
        position = 1 if text is None else self.position(text)
        return self.values.tolist()[position]

    def as_list(self) -> list[Any]:
        """The labels in the engine's order, as plain values."""
        # `tolist` would turn dates in nanoseconds into integers.
        return list(self.values if self.values.dtype.kind == "M" else self.values.tolist())

    def in_class_order(self, values: NDArray[Any]) -> NDArray[Any]:
        """Values whose last axis is in the engine's order, in the order of `classes`."""
        return np.ascontiguousarray(values[..., self._order])

    def spread(self, probabilities: NDArray[Any], classes: NDArray[Any]) -> Floats:
        """A learner's columns, one for each of its `classes`, in the engine's order; 0 for a class it never saw."""
        spread = np.zeros((len(probabilities), len(self.values)))
        spread[:, self._order[np.searchsorted(self.classes, classes)]] = probabilities
        return spread

    def decide(self, probabilities: Floats, threshold: float | None, positive_class: Any) -> NDArray[Any]:
        """The label of each row of the engine's probabilities."""
        labels: NDArray[Any] = self.values[engine.decide(probabilities, threshold, self.position(positive_class))]
        return labels
