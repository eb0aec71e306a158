"""The exports that are read rather than run: SymPy and LaTeX."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import sympy
from specimens import fit, training
from test_curves import EFFECTS, alone, class_model, effects_model, log_model
from test_formulas import LEAVES, leaves_model, lookups, model_of, on_columns
from test_learners import model_named
from test_names import TEXTS, backticked, columns_named, regress


def symbol_values(row):
    """What each symbol stands for on a row, worked out with pandas."""
    frame = training()[0]
    row = row.where(row.notna(), None)
    origin = frame.sold.min().normalize()
    sold = row.sold or origin
    values = {name: float(row[name] or 0) for name in ["a", "b", "n", "flag"]}
    values |= {f"is_missing({name})": row[name] is None for name in frame}
    values |= {"month(sold)": sold.month, "weekday(sold)": sold.isoweekday(), "hour(sold)": sold.hour}
    values[f'days(sold, "{origin.date()}")'] = (sold - origin) / pd.Timedelta(days=1)
    levels = {
        "cut": {level: level for level in ["Fair", "Good", "Ideal"]},
        "zone": {"10": 10, "20": 20, "30.5": 30.5},
        "member": {"false": False, "true": True},
        "batch": {day: pd.Timestamp(day) for day in ["2000-03-01", "2021-01-01"]},
    }
    values |= {f'{name} == "{text}"': row[name] == level for name in levels for text, level in levels[name].items()}
    return {
        sympy.Symbol(name): sympy.Float(float(value)) if value else sympy.Integer(0) for name, value in values.items()
    }


@pytest.mark.parametrize("formulas", [on_columns, LEAVES, lookups], ids=["operators", "leaves", "lookups"])
def test_sympy_gives_the_features_values(formulas):
    model = leaves_model() if formulas is LEAVES else model_of(formulas)
    # An expression has no medians, so only tables, which need none, get the rows with gaps.
    frame = training()[0].head(6).assign(a=1.5) if formulas is lookups else training()[0].dropna().head(6)
    if formulas is on_columns:
        frame = frame.assign(a=[0, 0, -2.5, 1, 3, -1], b=[0, 2, 0, 1, -0.5, -4])
    expected = pd.DataFrame(np.asarray(model.transform(frame)), columns=model.get_feature_names_out())
    rows = [symbol_values(row) for _, row in frame.astype(object).iterrows()]
    for feature in model.features_:
        expression = feature.to_sympy()
        # Nor has it anything to stand in for a value that is no finite real number.
        found = [expression.xreplace(row) for row in rows]
        are_real = [bool(sympy.S(value).is_real) for value in found]
        found, values = np.array(found)[are_real].astype(float), expected[feature.name][are_real].astype(float)
        assert len(found) > 1
        np.testing.assert_allclose(found, values, atol=1e-9, err_msg=feature.formula)


@pytest.mark.parametrize("formula", EFFECTS)
def test_sympy_gives_the_values_of_curves_and_surfaces(formula):
    model, frame = alone(formula), training()[0].dropna().head(4)
    if "*" not in formula:
        # A gap in each column, and numbers beyond the knots.
        frame = pd.concat([frame, training()[0].head(5), frame.assign(b=[-50, 50, 1e-30, 9], cut="unseen")])
    expression = model.features_[0].to_sympy()
    found = [float(expression.xreplace(symbol_values(row))) for _, row in frame.astype(object).iterrows()]
    np.testing.assert_allclose(found, np.asarray(model.transform(frame))[:, -1].astype(float), atol=1e-9)


def test_latex_lists_a_curve_s_knots_and_a_log_link():
    model = log_model()
    text = model.export("latex")
    assert r"\operatorname{curve}\left(\text{b}\right)" in text
    assert r"\operatorname{surface}\left(\text{a}, \text{cut}\right)" in text
    assert r"\exp" in text and "level beyond them" in text
    assert "level beyond them" not in log_model(clip=False).export("latex")
    for cell in (cell for feature in model.features_ for table in feature.tables for cell in table["cells"]):
        line = re.search(rf"(?m)^  {re.escape(' & '.join(cell['levels']))} & \$(.*)\$", text)
        assert float(line[1].replace(r" \times 10^{", "e").rstrip("}")) == cell["value"]


def test_a_sympy_expression_is_plain_where_it_needs_no_guard():
    a, b = sympy.symbols("a b")
    assert fit(["a * b^2 + 3"]).features_[0].to_sympy() == a * b**2 + 3


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("(a - (b + n)) * n", r"\left(\text{a} - \left(\text{b} + \text{n}\right)\right) \cdot \text{n}"),
        ("(a / b)^2", r"\left(\frac{\text{a}}{\text{b}}\right)^{2}"),
        ("a * -b", r"\text{a} \cdot \left(-\text{b}\right)"),
        ("sqrt(b + 1e-7)", r"\sqrt{\text{b} + 1 \times 10^{-7}}"),
        ('cut == "Good"', r"\left[\text{cut} = \text{Good}\right]"),
    ],
)
def test_latex_keeps_the_formula_s_structure(formula, expected):
    assert f"f_{{1}} &= {expected} \\\\" in fit([formula]).export("latex")


def test_latex_escapes_names():
    name = "50% of $x_1 & \\input{y}\n"
    text = regress(columns_named(name), [backticked(name)]).export("latex")
    assert r"\text{50\% of \$x\_1 \& \textbackslash{}input\{y\}\textbackslash{}n}" in text


@pytest.mark.skipif(shutil.which("pdflatex") is None, reason="pdflatex is not installed")
def test_latex_compiles(tmp_path):
    names = [text for text in TEXTS if text.isascii()]
    models = [
        model_of(on_columns),
        model_of(lookups),
        leaves_model(),
        effects_model(),
        log_model(),
        class_model(3),
        regress(columns_named(*names), map(backticked, names)),
    ]
    models += map(model_named, ["poisson", "threshold", "softmax", "class tree", "score input", "no inputs"])
    body = "\n".join(model.export("latex") for model in models)
    page = f"\\documentclass{{article}}\\usepackage{{amsmath}}\\begin{{document}}\n{body}\\end{{document}}\n"
    (tmp_path / "models.tex").write_text(page, encoding="utf-8")
    line = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "models.tex"]
    process = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert process.returncode == 0, process.stdout[-2000:]
