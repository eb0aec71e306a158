"""What the rows say beside each effect, where they lie, and how far a feature moves them."""

import re

import numpy as np
import pandas as pd
import pytest

from featsmith import FeatsmithClassifier, FeatsmithRegressor


def fixed(formulas, X, y, kind=FeatsmithRegressor, **settings):
    return kind(fixed_features=formulas, effort=0, cv=2, random_state=0, **settings).fit(X, y)


def card(model):
    return re.search(r'<article class="feature">.*?</article>', model.report().html, re.S)[0]


def dots(html):
    return np.array(re.findall(r'<circle class="observed said" cx="(.*?)" cy="(.*?)"', html), float)


def effect_line(html):
    steps = re.search(r'<path class="c0 effect" d="M(.*?)"', html)[1]
    return np.array(steps.split(), float).reshape(-1, 2)


def test_dots_lie_on_a_line_that_fits_and_show_one_that_does_not():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.uniform(-1, 1, 5000)})
    gaps = []
    for bend in (0, 3):
        html = card(fixed(["dose"], X, 0.5 * X.dose + bend * X.dose**2 + rng.normal(0, 0.1, 5000), link="identity"))
        assert len(dots(html)) == 12
        gaps.append(np.abs(dots(html)[:, 1] - np.interp(dots(html)[:, 0], *effect_line(html).T)).max())
    assert gaps[0] < 4 and gaps[1] > 50


def test_an_axis_holds_the_whole_range_and_still_shows_the_middle():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"paid": np.append(rng.exponential(100, 2999).round(), 80_000)})
    html = card(fixed(["curve(paid)"], X, np.log1p(X.paid) + rng.normal(size=3000)))
    ticks = [float(text.replace(",", "")) for text in re.findall(r'class="middle"[^>]*>([\d,.]+)<', html)]
    assert max(ticks) >= 20_000
    assert np.ptp(dots(html)[:, 0]) > 80


def test_a_card_says_how_far_its_feature_moves_a_row():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"rooms": rng.choice([2.0, 4.0], 4000)})
    y = 1000 + 250 * X.rooms + rng.normal(0, 10, 4000)
    assert ">±250<" in card(fixed(["rooms"], X, y, link="identity"))


def test_a_sentence_speaks_only_of_places_with_rows():
    rng = np.random.default_rng(0)
    is_late = rng.random(12_000) < 0.85
    X = pd.DataFrame({"year": np.where(is_late, 2018, 2017), "month": rng.integers(np.where(is_late, 1, 7), 13)})
    y = rng.random(12_000) < np.where(is_late, 0.3, 0.65 * 0.55 ** (X.month - 7.0))
    html = card(fixed(["surface(year, month)"], X, y, FeatsmithClassifier))
    assert re.search(r"Where year is 2017, (each step|going from [78] to)", html)
    july = float(re.search(r'class="middle" x="([\d.]+)"[^>]*>7<', html)[1])
    assert effect_line(html)[0, 0] == pytest.approx(july, abs=15)


def test_a_special_value_has_its_line_on_a_surface():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"debt": rng.random(2000), "loans": rng.choice([0, 1, 2, -9], 2000)})
    y = X.debt * np.where(X.loans < 0, 5, X.loans) + rng.normal(0, 0.1, 2000)
    html = card(fixed(["surface(debt, loans)"], X, y, special_values={"loans": [-9]}))
    assert html.count(" effect") == 4


def test_a_map_has_north_up_and_true_distances():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"east": rng.uniform(10, 12, 4000), "north": rng.uniform(59.5, 60.5, 4000)})
    html = card(fixed(["surface(north, east)"], X, np.sin(3 * X.east) * X.north, coordinates=["north", "east"]))
    assert re.findall(r'class="[xy]-title">(\w+)', html) == ["north", "east"]
    left, foot, right, _ = map(float, re.search(r'class="axis" d="M([\d. ]+)"', html)[1].split())
    # At 60 degrees north, two degrees of longitude are as long as one of latitude.
    assert (foot - 8) / (right - left) == pytest.approx(1, abs=0.03)


def test_the_summary_has_short_numbers_that_still_give_the_prediction():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"stamp": 1.7e6 + rng.uniform(0, 100, 500), "size": rng.random(500)})
    model = fixed(["stamp", "size"], X, 0.1234567 * (X.stamp - 1.7e6) + 3 * X["size"], link="identity")
    equation = re.search(r"y = (\S+)\n +\+ (\S+) \* f1_stamp\n +\+ (\S+) \* f2_size", model.summary())
    base, of_stamp, of_size = map(float, equation.groups())
    assert of_size == 3
    np.testing.assert_allclose(base + of_stamp * X.stamp + of_size * X["size"], model.predict(X), atol=0.05)
    assert not re.search(r"\d\.\d{10}", model.summary())
