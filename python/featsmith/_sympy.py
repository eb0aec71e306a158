"""A formula's tree as a SymPy expression, with the guards of any protected operators.

A numeric column is the symbol of its name. Whatever else a formula reads from a row is a symbol named as the formula
prints it, such as `month(sold)`; `cut == "Ideal"` and `is_missing(price)` stand for 1 or 0.
"""

import datetime
import itertools
import json
from collections.abc import Callable
from typing import Any

try:
    import sympy
except ImportError as error:
    raise ImportError("to_sympy needs SymPy; install it with `pip install sympy`") from error

Json = dict[str, Any]


def to_sympy(nodes: list[Json], schema: Json) -> Any:
    """The expression of a formula's nodes, which like the schema are as the model file holds them."""
    stack: list[Any] = []
    # For each entry of the stack, the variables that it reads as numbers.
    read: list[set[int]] = []
    for node in nodes:
        kind, content = _variant(node)
        if kind != "op":
            stack.append(_leaf(kind, content, schema))
            read.append({content} if kind == "var" else set())
            continue
        if isinstance(content, dict):
            content, arity = _variant(content)
        else:
            arity = _OPERATORS[content].__code__.co_argcount
        stack[-arity:] = [_OPERATORS[content](*stack[-arity:])]
        read[-arity:] = [set().union(*read[-arity:])]
        if content in _COMPARISONS:
            stack[-1] *= sympy.Mul(*(_is_ordinary(variable, schema) for variable in read[-1]))
    return stack[0]


def _variant(tagged: Json) -> tuple[str, Any]:
    """The tag and the content of an enum of the model file, which is an object with one key."""
    (pair,) = tagged.items()
    return pair


def _number(value: float) -> Any:
    return sympy.Integer(int(value)) if float(value).is_integer() and abs(value) < 1e15 else sympy.Float(repr(value))


def _size(value: Any) -> Any:
    # The symbols carry no assumptions, so that `subs` finds them by name; evaluating would bring in re() and im().
    return sympy.Abs(value, evaluate=value.is_number)


def _truth(condition: Any) -> Any:
    return sympy.Piecewise((1, condition), (0, True))


def _unless_zero(tested: Any, value: Callable[[], Any]) -> Any:
    return sympy.Integer(0) if tested.is_zero else sympy.Piecewise((0, sympy.Eq(tested, 0)), (value(), True))


def _count(*values: Any) -> Any:
    return sympy.Add(*(_truth(value > 0) for value in values))


# These are false on a special value.
_COMPARISONS = {"lt", "gt", "step", "not"}

_OPERATORS: dict[str, Callable[..., Any]] = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / b,
    "protected_div": lambda a, b: _unless_zero(b, lambda: a / b),
    "square": lambda a: a**2,
    "cube": lambda a: a**3,
    "sqrt": lambda a: sympy.sqrt(a),
    "protected_sqrt": lambda a: sympy.sqrt(_size(a)),
    "pow": lambda a, b: a**b,
    "protected_pow": lambda a, b: _unless_zero(a, lambda: _size(a) ** b),
    "exp": lambda a: sympy.exp(a),
    "log": lambda a: sympy.log(a),
    "protected_log": lambda a: _unless_zero(a, lambda: sympy.log(_size(a))),
    "sin": lambda a: sympy.sin(a),
    "cos": lambda a: sympy.cos(a),
    "abs": _size,
    "min": lambda a, b: sympy.Min(a, b),
    "max": lambda a, b: sympy.Max(a, b),
    "hinge": lambda a: sympy.Max(a, 0),
    "step": lambda a: _truth(a > 0),
    "sigmoid": lambda a: 1 / (1 + sympy.exp(-a)),
    "bump": lambda a: sympy.exp(-(a**2)),
    "lt": lambda a, b: _truth(a < b),
    "gt": lambda a, b: _truth(a > b),
    "and": lambda a, b: _truth((a > 0) & (b > 0)),
    "or": lambda a, b: _truth((a > 0) | (b > 0)),
    "not": lambda a: 1 - _truth(a > 0),
    "xor": lambda a, b: sympy.Mod(_count(a, b), 2),
    "count": _count,
    "parity": lambda *values: sympy.Mod(_count(*values), 2),
}


def _leaf(kind: str, content: Any, schema: Json) -> Any:
    if kind == "const":
        return _number(content)
    if kind == "var":
        return _variable(content, schema)
    if kind == "is_missing":
        return _is_missing(content, schema)
    if kind == "lookup":
        return _lookup(content, schema)
    if kind == "spline":
        return _spline(content, schema)
    if kind == "tokens":
        variable = schema["variables"][content["variable"]]
        return sympy.Symbol(f"{variable['vocabulary']['kind']}({schema['columns'][variable['column']]['name']})")
    variable, value = content
    if "category" in schema["variables"][variable]["domain"]:
        return _level(variable, int(value), schema)
    return _holds(variable, value, schema)


def _holds(variable: int, value: float, schema: Json) -> Any:
    return _truth(sympy.Eq(_variable(variable, schema), _number(value)))


def _is_ordinary(variable: int, schema: Json) -> Any:
    """1 where a variable holds none of its special values."""
    specials = schema["columns"][schema["variables"][variable]["column"]].get("special_values", [])
    return 1 - sympy.Add(*(_holds(variable, special, schema) for special in specials))


def _column(variable: int, schema: Json) -> str:
    return str(schema["columns"][schema["variables"][variable]["column"]]["name"])


def _variable(variable: int, schema: Json) -> Any:
    column = _column(variable, schema)
    part = schema["variables"][variable]["part"]
    if isinstance(part, dict):
        origin = datetime.date(1970, 1, 1) + datetime.timedelta(seconds=part["days_since"])
        return sympy.Symbol(f'days({column}, "{origin}")')
    return sympy.Symbol(f"{part}({column})" if part else column)


def _is_missing(variable: int, schema: Json) -> Any:
    return sympy.Symbol(f"is_missing({_column(variable, schema)})")


def _level(variable: int, code: int, schema: Json) -> Any:
    level = schema["variables"][variable]["domain"]["category"]["levels"][code]
    return sympy.Symbol(f"{_column(variable, schema)} == {json.dumps(level, ensure_ascii=False)}")


def _positions(axis: Json, schema: Json) -> list[Any]:
    """For each position on an axis, 1 where a row falls there and 0 elsewhere."""
    variable = axis["variable"]
    kind, bins = _variant(axis["bins"])
    missing = _is_missing(variable, schema)
    if kind == "levels":
        return [*(_level(variable, code, schema) for code in range(bins)), missing]
    specials = [(1 - missing) * _holds(variable, special, schema) for special in axis.get("special_values", [])]
    if axis.get("is_exact"):
        return [*((1 - missing) * _holds(variable, code, schema) for code in bins), *specials, missing]
    present = (1 - missing) * _is_ordinary(variable, schema)
    edges = bins if kind == "edges" else [(low + high) / 2 for low, high in itertools.pairwise(bins)]
    value = _variable(variable, schema)
    # With a Piecewise for each bin, SymPy would multiply out all their cases inside any condition on the table.
    above = [1, *(sympy.Heaviside(value - _number(edge), 0) for edge in edges), 0]
    return [*(present * (low - high) for low, high in itertools.pairwise(above)), *specials, missing]


def _lookup(lookup: Json, schema: Json) -> Any:
    """The prior, and for each cell what its value differs by where the row falls into it."""
    axes = [_positions(axis, schema) for axis in lookup["axes"]]
    terms = [_number(lookup["prior"])]
    for cell in lookup["cells"]:
        key = cell["key"]
        factors = [_number(cell["value"] - lookup["prior"])]
        for positions in reversed(axes):
            key, position = divmod(key, len(positions))
            factors.append(positions[position])
        terms.append(sympy.Mul(*factors))
    return sympy.Add(*terms)


def _slots(side: Json, schema: Json) -> list[Any]:
    """For each slot of a curve, a surface's side or some bands, the weight that a row gives it."""
    kind, content = _variant(side)
    if kind == "levels":
        levels = [_level(content["variable"], code, schema) for code in content["codes"]]
        return [*levels, 1 - sympy.Add(*levels)]
    nodes = content["quantity"]
    value = to_sympy(nodes, schema)
    present = sympy.Mul(*{1 - _is_missing(node["var"], schema) for node in nodes if "var" in node})
    if len(nodes) > 1:
        # Whatever stands in for a missing number may divide by zero.
        value = sympy.Piecewise((0, sympy.Eq(present, 0)), (value, True))
    # A row takes the slot of the first special value that it holds.
    specials = []
    ordinary = sympy.Integer(1)
    for special in content.get("specials", []):
        holds = (1 - _is_missing(special["variable"], schema)) * _holds(special["variable"], special["value"], schema)
        specials.append(ordinary * holds)
        ordinary *= 1 - holds

    def ramp(low: float, high: float) -> Any:
        # Min and Max would compare their arguments symbolically, which takes seconds for each curve.
        rise = _size(value - _number(low)) - _size(value - _number(high))
        return rise / _number(2 * (high - low)) + sympy.Rational(1, 2)

    if kind == "bands":
        rises = [sympy.Heaviside(value - _number(edge), 1) for edge in content["edges"]]
    else:
        rises = list(itertools.starmap(ramp, itertools.pairwise(content["knots"])))
    listed = [ordinary * present * (before - after) for before, after in itertools.pairwise([1, *rises, 0])]
    return [*listed, *specials, ordinary * (1 - present)]


def _spline(spline: Json, schema: Json) -> Any:
    """Each value times the weights of its slots. It is level beyond the outer knots."""
    slots = itertools.product(*(_slots(side, schema) for side in spline["sides"]))
    return sympy.Add(*(sympy.Mul(_number(value), *each) for value, each in zip(spline["values"], slots, strict=True)))
