"""Every operator and leaf on awkward rows, in every runtime."""

import functools
import itertools
import random

import pytest
from specimens import assert_agrees, fit, with_formulas

UNARY = ["square", "cube", "sqrt", "exp", "log", "sin", "cos", "abs", "hinge", "step", "sigmoid", "bump", "not"]
UNARY += ["protected_sqrt", "protected_log"]
BINARY = ["add", "sub", "mul", "div", "pow", "min", "max", "lt", "gt", "and", "or", "xor"]
BINARY += ["protected_div", "protected_pow"]
A, B = [{"var": 0}], [{"var": 1}]


def call(op, *arguments):
    """The nodes of an operator on formulas or numbers."""
    nodes = [argument if isinstance(argument, list) else [{"const": argument}] for argument in arguments]
    return [*itertools.chain(*nodes), {"op": {op: len(arguments)} if op in ("count", "parity") else op}]


def each_operator(a, b):
    return [call(op, a) for op in UNARY] + [call(op, a, b) for op in [*BINARY, "count", "parity"]]


def on_columns(_):
    return [*each_operator(A, B), call("count", A, B, 1), call("parity", A, B, A), call("count", A)]


def with_constants(_):
    one_sided = [[call(op, A, c), call(op, c, B)] for op in BINARY for c in (0, -2, 0.1)]
    one_sided.append([call("pow", A, 5), call("pow", A, -1)])
    odd = [call("mul", -1, call("mul", -1, A)), call("div", 1, 3), call("exp", 1000), call("div", A, 3), [{"const": 2}]]
    return [*itertools.chain(*one_sided), *odd, call("gt", A, call("sin", call("exp", 1000))), call("mul", A, 1e-200)]


def on_values_that_are_not_finite(_):
    infinite = call("exp", A)
    undefined = call("sub", infinite, call("exp", B))
    formulas = each_operator(infinite, B) + each_operator(undefined, B) + [call(op, B, undefined) for op in BINARY]
    return [*formulas, *(call(op, B, infinite) for op in BINARY), call("div", infinite, call("exp", B))]


def nested_deeply(_):
    def nest(depth, wrap):
        return functools.reduce(lambda inner, _: wrap(inner), range(depth), A)

    return [
        nest(24, lambda inner: call("div", B, inner)),
        nest(24, lambda inner: call("sqrt", call("log", inner))),
        nest(190, lambda inner: call("sub", 1, inner)),
        call("parity", *[A, B, B] * 85),
    ]


def at_random(_):
    """Sines and cosines are left out: they would turn the last digit of a huge argument into the first."""
    choose = random.Random(0).choice

    def tree(depth):
        if depth == 0:
            return choose([A, B, A, B, [{"var": 2}], [{"const": 0.7}], [{"const": -3}]])
        op = choose([op for op in UNARY + BINARY if op not in ("sin", "cos")])
        return call(op, *(tree(choose([depth - 1, depth - 1, 0])) for _ in range(1 if op in UNARY else 2)))

    return [tree(4) for _ in range(40)]


def lookups(variables):
    axes = {
        "cut": ({"levels": 3}, 4),
        "zone": ({"levels": 3}, 4),
        "member": ({"levels": 2}, 3),
        "batch": ({"levels": 2}, 3),
        "a": ({"edges": [0.1, 1.0, 1.5]}, 5),
        "b": ({"edges": []}, 2),
        "n": ({"values": [0, 2, 4]}, 4),
        "flag": ({"values": [0, 1]}, 3),
        "sold": ({"edges": [3.0, 100.0]}, 4),
    }

    def lookup(kind, *names, step=1):
        count = functools.reduce(lambda count, name: count * axes[name][1], names, 1)
        cells = [{"key": key, "value": (key % 7 - 2) / 3, "rows": 1} for key in range(0, count, step)]
        chosen = [{"variable": variables[name], "bins": axes[name][0]} for name in names]
        return [{"lookup": {"kind": kind, "axes": chosen, "cells": cells, "prior": 0.125}}]

    return [
        *(lookup("effect", name) for name in axes),
        lookup("rule", "cut", "n", "flag", step=3),
        lookup("frequency", "cut", step=2),
        lookup({"group_mean": variables["b"]}, "zone", "a"),
        call("div", A, lookup("effect", "sold", "member", "batch", "b", step=5)),
    ]


LEAVES = [
    "a",
    "n",
    "n / (n + 2)",
    "flag",
    "n == 3",
    "a == 1.5",
    'cut == "Ideal"',
    'cut != "Good"',
    "zone == 30.5",
    'member == "true"',
    'batch == "2021-01-01"',
    *(f"is_missing({name})" for name in ["a", "flag", "cut", "zone", "sold"]),
    'days(sold, "2021-01-01")',
    'days(sold, "2021-01-01") > 3',
    *(f"{part}(sold)" for part in ["month", "weekday", "hour"]),
]
model_of = functools.cache(with_formulas)


@pytest.mark.parametrize(
    "formulas", [on_columns, with_constants, on_values_that_are_not_finite, nested_deeply, at_random, lookups]
)
def test_formulas_match(runtime, formulas):
    assert_agrees(runtime, model_of(formulas))


def test_clipping_matches(runtime):
    assert_agrees(runtime, model_of(on_columns, clip=True))


@functools.cache
def leaves_model():
    return fit(LEAVES)


def test_leaves_match(runtime):
    assert len(leaves_model().features_) == len(LEAVES)
    assert_agrees(runtime, leaves_model())


@pytest.mark.parametrize("to", ["sql", "python", "polars", "onnx", "pmml", "latex"])
def test_nested_guards_do_not_multiply_the_text(to):
    assert len(model_of(nested_deeply).export(to)) < (300_000 if to == "pmml" else 100_000)


def test_a_guard_is_left_out_where_it_cannot_matter():
    query = fit(["b / (1 + a^2)", "sigmoid(b)"], clip=False).export("sql")
    assert "= 0.0" not in query
    assert "isfinite" not in query
