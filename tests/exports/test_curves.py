"""Fitted curves, surfaces and tables on awkward rows, in every runtime."""

import functools

import numpy as np
import pytest
from specimens import assert_agrees, awkward, fit, training

import featsmith

EFFECTS = [
    "curve(b)",
    "curve(b / a)",
    "curve(n)",
    'curve(days(sold, "2021-01-01"))',
    "curve(a / group_mean(a, cut))",
    "surface(a, b)",
    "surface(b, cut)",
    "surface(zone, a)",
    "surface(hour(sold), member)",
    "surface(flag, batch)",
    "lookup(cut)",
    "lookup(cut, zone)",
    "(a > 1.5) * curve(b)",
    "a * lookup(zone)",
    "frequency(cut)",
]
FEW_EFFECTS = ["curve(b)", "surface(a, cut)", "n"]


def busy_target():
    """Every column matters, so that no effect is shrunk to nothing."""
    frame, y = training()
    sold = frame.sold.fillna(frame.sold.min())
    a, years = frame.a.fillna(2.5), (sold - sold.min()).dt.days / 365
    return (
        y
        + 3 * np.sin(frame.b)
        + 4 * a * (1 + (frame.zone == 20))
        + 3 * (years - 1) ** 2
        + sold.dt.hour / 6 * frame.member.astype(float)
        + 3 * frame.flag.fillna(False).astype(float) * (frame.batch.dt.year > 2010)
    ).rename("y")


@functools.cache
def effects_model(clip=True):
    return fit(EFFECTS, busy_target(), clip=clip)


@functools.cache
def alone(formula, clip=True):
    return fit([formula], busy_target(), clip=clip)


@functools.cache
def log_model(clip=True):
    return fit(FEW_EFFECTS, np.exp(training()[1] / 4), link="log", clip=clip)


@functools.cache
def class_model(classes, clip=True):
    y = training()[1]
    labels = np.array(["low", "mid", "high"])[np.digitize(y, np.quantile(y, np.arange(1, classes) / classes))]
    return fit(FEW_EFFECTS, labels, featsmith.FeatsmithClassifier, clip=clip)


def moderate():
    """The awkward rows on which a sum of unclamped terms keeps its digits."""
    frame = awkward()
    is_extreme = (frame.a.abs() > 1e3) | (frame.b.abs() > 1e3) | frame.a.abs().between(0, 1e-3, inclusive="neither")
    return frame[~is_extreme].reset_index(drop=True)


@pytest.mark.parametrize("clip", [True, False])
def test_effects_match_together(runtime, clip):
    assert len(effects_model(clip).features_) == len(EFFECTS)
    assert all(low < high for low, high in (feature.range for feature in effects_model(clip).features_))
    assert_agrees(runtime, effects_model(clip), awkward() if clip else moderate())


@pytest.mark.parametrize("formula", [formula for formula in EFFECTS if "curve" in formula or "surface" in formula])
def test_each_curve_and_surface_alone_goes_on_straight_to_far_values(runtime, formula, request):
    model, rows = alone(formula, clip=False), awkward()
    if "postgresql" in request.node.name:
        # Its query levels off 1e60 spans from the knots, which keeps a surface from overflowing.
        rows = rows[
            ~(rows.select_dtypes("number").abs().fillna(0).map(lambda size: size > 1e25 or 0 < size < 1e-25)).any(
                axis=1
            )
        ]
        rows = rows.reset_index(drop=True)
    assert np.ptp(model.features_[0].range) > 0
    assert_agrees(runtime, model, rows)


@pytest.mark.parametrize("clip", [True, False])
def test_a_log_link_matches(runtime, clip):
    assert_agrees(runtime, log_model(clip), awkward() if clip else moderate())


def test_the_linear_predictor_is_clamped_where_no_feature_is(runtime):
    # In training the two features nearly cancel, so each is in range on a row where their sum is not.
    frame = training()[0].dropna()
    frame = frame.assign(a=frame.b + frame.n / 4)
    model = featsmith.FeatsmithRegressor(effort=0, fixed_features=["a", "b"], link="log", cv=2, random_state=0)
    model.fit(frame[["a", "b"]], np.exp(3 * (frame.a - frame.b)))
    rows = frame[["a"]].assign(b=frame.b.to_numpy()[::-1]).reset_index(drop=True)
    assert np.exp(3 * (rows.a - rows.b)).max() > 1e6 > 1e3 > model.predict(rows).max()
    assert_agrees(runtime, model, rows)


@pytest.mark.parametrize("clip", [True, False])
@pytest.mark.parametrize("classes", [2, 3])
def test_classes_match(runtime, classes, clip):
    assert_agrees(runtime, class_model(classes, clip), awkward() if clip else moderate())
