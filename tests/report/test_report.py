"""The report, as headless Chromium shows it."""

import dataclasses
import itertools
import json
import pickle
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import featsmith

PHONE = {"width": 320, "height": 640}
HOSTILE = [
    "<script>console.error(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "</title></style></math></svg><u>",
    "'); DROP &amp; {{ 7 }} <!--",
    "温度 " + "w" * 300,
]
# Everything that the templates write. Any other element came from the data.
ELEMENTS = """
    html head meta title style body header main footer section article h1 h2 h3 h4 p div span strong small b i bdi
    code wbr ul li dl dt dd details summary figure figcaption table thead tbody tr th td svg path circle text
    math mrow mi mn mo mtext mfrac msqrt msup
"""
# Content that lies beyond the screen, unless it is in a box that scrolls by itself.
STICKING_OUT = """() => [...document.body.querySelectorAll('*')]
    .filter(e => !e.parentElement.closest('.scroll, .formula') && e.getBoundingClientRect().right > innerWidth + 0.5)
    .map(e => e.outerHTML.slice(0, 80))"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if program is None:
        pytest.skip("there is no Chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture(scope="module")
def tab(browser):
    """One page for all tests, with the lists of what it asked for and what it complained of."""
    page, requests, complaints = browser.new_page(viewport=PHONE), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    return page, requests, complaints


@pytest.fixture
def show(tab, tmp_path):
    """Opens a model's report on a phone, unfolds it, checks what must hold for every report, and returns the page."""
    page, requests, complaints = tab

    def run(model):
        path = tmp_path / "report.html"
        model.report(path)
        requests.clear()
        complaints.clear()
        page.emulate_media(media="screen", color_scheme="light")
        page.goto(path.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
        names = page.evaluate("[...new Set([...document.querySelectorAll('*')].map(element => element.localName))]")
        assert set(names) <= set(ELEMENTS.split())
        assert page.evaluate(STICKING_OUT) == []
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        assert not re.search(r"\b(NaN|inf)\b", path.read_text(encoding="utf-8"))
        assert (requests, complaints) == ([path.as_uri()], [])
        return page

    return run


@pytest.fixture
def edited(tmp_path):
    """A model whose file went through `change`, for states that a quick fit does not reach."""

    def run(model, change):
        path = tmp_path / "model.json"
        model.save(path)
        contents = json.loads(path.read_text(encoding="utf-8"))
        contents.pop("errors", None)
        change(contents)
        path.write_text(json.dumps(contents), encoding="utf-8")
        return featsmith.load(path)

    return run


def fixed(features, X, y, kind=featsmith.FeatsmithRegressor, **settings):
    return kind(effort=0, fixed_features=features, random_state=0, **settings).fit(X, y)


def product(rows=200):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    return X, (X.a * X.b + 0.5 * X.c + rng.normal(scale=0.2, size=rows)).rename("y")


@pytest.fixture(scope="module")
def regression():
    return fixed(["a * b", "c"], *product())


def lookup(axes, cells, kind="effect"):
    """A formula of one table. `axes` maps variables to their bins, and `cells` maps positions to value and rows."""
    sizes = [bins["levels"] + 1 if "levels" in bins else len(bins["values"]) + 1 for bins in axes.values()]
    entries = [
        {"key": int(np.ravel_multi_index(positions, sizes)), "value": value, "rows": rows}
        for positions, (value, rows) in sorted(cells.items())
    ]
    axes = [{"variable": variable, "bins": bins} for variable, bins in axes.items()]
    return [{"lookup": {"kind": kind, "axes": axes, "cells": entries, "prior": 0}}]


def with_formulas(*formulas):
    def change(contents):
        for feature, formula in zip(contents["representation"]["features"], formulas, strict=False):
            feature["formula"] = formula

    return change


def test_the_verdict_comes_first_with_both_scores_and_their_spread(show, regression):
    page = show(regression)
    before, after = (
        f"{score:.3f}".replace("-", "−") for score in (regression.baseline_score_, regression.validation_score_)
    )
    assert page.locator("h2").first.inner_text() == f"2 features raise R² from {before} to {after}"
    verdict = page.inner_text("#verdict")
    assert f"{min(regression.fold_scores_):.3f} to {max(regression.fold_scores_):.3f} in 5 folds" in verdict
    assert "How it was measured" in verdict
    assert page.locator(".copy").all_inner_texts() == [feature.formula for feature in regression.features_]
    assert page.locator(".feature svg").count() == 2
    assert "Predicted against actual" in page.inner_text("#predictions")


def test_an_error_reads_as_a_positive_number_that_falls(show):
    model = fixed(["a * b", "c"], *product(), scoring="neg_mean_absolute_error")
    change = f"from {-model.baseline_score_:.3f} to {-model.validation_score_:.3f}"
    assert show(model).inner_text("#verdict h2") == f"2 features lower mean absolute error {change}"


BASELINE = {"metric": "r2", "baseline": 0.5, "baseline_folds": [0.4, 0.5, 0.6]}


@pytest.mark.parametrize(
    ("score", "stopped", "headline"),
    [
        ({"validation": 0.51, "folds": [0.5, 0.43, 0.6]}, None, "which may be chance"),
        ({"validation": 0.4, "folds": [0.3, 0.4, 0.5]}, None, "no better than the raw columns"),
        ({}, "time_limit", "cut the fit short before the model was scored"),
        ({"baseline": None, "baseline_folds": []}, "interrupted", "interrupted"),
        ({}, None, "has not been scored"),
        ({"validation": -1e300, "folds": [-1e300, 0.4, 0.5]}, None, "no better than the raw columns"),
    ],
)
def test_no_gain_is_claimed_without_evidence(show, edited, regression, score, stopped, headline):
    evidence = {"scores": [BASELINE | score], "stopped": stopped}
    page = show(edited(regression, lambda contents: contents["evidence"].update(evidence)))
    assert headline in page.inner_text("#verdict.doubtful h2")


def test_it_says_so_when_nothing_helped(show):
    X, y = product(100)
    noise = np.random.default_rng(1).normal(size=len(y))
    with pytest.warns(UserWarning, match="no feature helped"):
        page = show(featsmith.FeatsmithRegressor(effort=0.1, random_state=0).fit(X, noise))
    assert page.inner_text("#verdict h2") == "No feature helped"
    assert page.locator("#features").count() == 0


def test_a_model_of_features_alone_names_its_learner(show):
    page = show(fixed(["a * b", "curve(c)"], *product(), estimator=Ridge()))
    assert page.locator(".feature .y-title").all_inner_texts() == ["Average y", "Change in this feature"]
    assert "made for Ridge" in page.inner_text("#verdict")


@pytest.mark.parametrize("classes", [0, 2, len(HOSTILE)])
def test_hostile_names_levels_and_labels_stay_text(show, edited, classes):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {name: rng.choice(HOSTILE, 150) for name in HOSTILE[:2]} | {name: rng.normal(size=150) for name in HOSTILE[2:]}
    )
    y = pd.Series(rng.choice(HOSTILE[:classes], 150) if classes else rng.normal(size=150), name=HOSTILE[2] + HOSTILE[0])
    names = [f"`{name}`" for name in HOSTILE]
    equals = [f"{names[0]} == {json.dumps(level)}" for level in HOSTILE[:3]]
    kind = featsmith.FeatsmithClassifier if classes else featsmith.FeatsmithRegressor
    model = fixed([*equals, *(f"{name} / sqrt({names[4]} + 1)" for name in names[2:]), *names[2:]], X, y, kind)
    levels = {"levels": len(HOSTILE)}

    def change(contents):
        pairs = dict.fromkeys(itertools.product(range(len(HOSTILE)), repeat=2), (1, 6))
        singles = {(level,): (level, 30) for level in range(len(HOSTILE))}
        with_formulas(lookup({0: levels, 1: levels}, pairs), lookup({1: levels}, singles))(contents)
        contents["learner_name"] = HOSTILE[0]
        contents["evidence"].update(method=HOSTILE[1], notes=[{"warning": True, "text": HOSTILE[0]}])
        contents["evidence"].update(history=[{"generation": 0}, {"generation": 1}], history_measure=HOSTILE[1])

    model = edited(model, change)
    page = show(model)
    assert page.inner_text("h1") == f"Predicting {y.name}"
    assert y.name in page.title()
    assert page.locator(".columns tbody th").all_inner_texts() == HOSTILE
    assert sorted(page.locator(".copy").all_inner_texts()) == sorted(one.formula for one in model.features_)
    assert HOSTILE[0] in page.inner_text(".warning")
    for place in [".lookup .heat", ".bars", *(["#predictions .heat"] if classes else [])]:
        assert HOSTILE[0] in page.inner_text(place)


def test_the_policy_stops_a_script_even_if_one_got_in(tab, regression):
    page = tab[0]
    page.set_content(regression.report().html.replace("<main>", "<main><script>document.title = 'ran'</script>"))
    assert page.title() == "Predicting y: featsmith report"


def test_a_heat_map_puts_each_effect_and_count_in_its_place(show, edited, regression):
    def change(contents):
        cells = {(0, 0): (1.5, 7), (1, 2): (-2, 1), (1, 0): (3, 1200), (0, 3): (4, 9)}
        with_formulas(lookup({0: {"values": [10, 20]}, 1: {"values": [1, 2, 3]}}, cells))(contents)
        contents["representation"]["features"][0]["mean"] = 1
        contents["learner"]["linear"]["terms"][0]["coef"] = 2

    table = show(edited(regression, change)).locator(".lookup .heat")
    rows = table.evaluate("table => [...table.rows].map(row => [...row.cells].map(cell => cell.textContent))")
    assert rows == [
        ["", "a"],
        ["b", "10", "20"],
        ["1", "+3 7 rows", "+6 1,200 rows"],
        ["3", "", "−4 1 row"],
        ["missing", "+8 9 rows", ""],
    ]


def houses(rows=3000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"grade": rng.integers(4, 12, rows), "age": rng.uniform(0, 100, rows)})
    X = X.assign(lat=rng.uniform(47, 48, rows), long=rng.uniform(-123, -122, rows), pool=rng.random(rows) < 0.25)
    X = X.assign(town=rng.choice(["Ash", "Elm", "Oak"], rows), rooms=rng.integers(1, 7, rows))
    factors = 1.18**X.grade * (1.5 - np.abs(X.age - 30) / 100) * np.exp((X.lat - 47.5) * (X.long + 122.5))
    factors *= X.town.map({"Ash": 1, "Elm": 1.1, "Oak": 1.4}) * np.where(X.pool & (X.rooms > 3), 1.2, 1)
    return X, (1e5 * factors * rng.lognormal(0, 0.01, rows)).rename("price")


HOUSE_FEATURES = ["grade", "curve(age)", "surface(lat, long)", "lookup(town)", "and(pool == 1, rooms > 3)"]


@pytest.fixture(scope="module")
def priced():
    return fixed(HOUSE_FEATURES, *houses(), link="log", monotonic_cst={"grade": 1}, units={"age": "years"})


def cards(page):
    return {card.locator(".copy").text_content(): card for card in page.locator(".feature").all()}


def test_each_feature_has_one_sentence_in_the_users_terms(show, priced):
    page = show(priced)
    sentences = {formula: card.locator(".sentence").inner_text() for formula, card in cards(page).items()}
    share = houses()[0].eval("pool and rooms > 3").mean()
    patterns = [
        r"Each step of 1 in grade raises price by 18%\.",
        r"Going from (2[89]|3\d) to (89|9[01]) in age lowers price by (3[89]|40)%, and before that the effect runs .*",
        r"Having lat and long at 4\S+ and −12\S+, rather than at 4\S+ and −12\S+, raises price by \d\d%\.",
        r"Having town “Oak” rather than “Ash” raises price by 40%\.",
        rf"Meeting this condition, as {share:.0%} of rows do, raises price by 20%\.",
    ]
    for formula, pattern in zip(HOUSE_FEATURES, patterns, strict=True):
        assert re.fullmatch(pattern, sentences[formula])
    typical = re.search(r"puts price at ([\d,]+)", page.inner_text("#features"))[1].replace(",", "")
    # A typical row does not meet the rule.
    assert float(typical) == pytest.approx(np.exp(np.log(houses()[1]).mean()) / 1.2**share, rel=0.01)
    assert "The prediction never falls with: grade." in page.inner_text(".constraints")


def test_each_feature_has_one_picture_on_its_own_columns(show, priced):
    grade, age, place, town, rule = map(cards(show(priced)).get, HOUSE_FEATURES)
    assert grade.locator("text.middle").all_text_contents() == [str(number) for number in range(4, 12)]
    assert age.locator(".x-title").inner_text() == "age (years)"
    assert [age.locator(f"path.{part}").count() for part in ("effect", "band", "rows")] == [1, 1, 1]
    assert [place.locator(f".{axis}-title").inner_text() for axis in "xy"] == ["long", "lat"]
    # The made-up prices are highest in the south-west and the north-east.
    is_up_in_the_north = """(svg, east) => {
        const [{x, width}, top] = [svg.querySelector('path.axis').getBBox(), 25];
        const point = new DOMPoint(x + east * width, top);
        return [...svg.querySelectorAll('path.up:not(.s0)')].some(one => one.isPointInFill(point));
    }"""
    assert [place.locator("svg").evaluate(is_up_in_the_north, east) for east in (0.92, 0.08)] == [True, False]
    bars = [row.locator("th, td").all_text_contents() for row in town.locator("tbody tr").all()]
    assert [(bar[0], bar[2]) for bar in bars] == [("Oak", "+21%"), ("Elm", "−4.7%"), ("Ash", "−13%")]
    assert rule.locator(".title").inner_text() == "pool is 1 and rooms > 3"


def test_odds_are_those_of_the_positive_class_and_an_amount_is_in_the_targets_units(show):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"calls": rng.integers(0, 6, 40_000)})
    labels = np.where(rng.logistic(np.log(2) * X.calls - 2) > 0, "bad", "good")
    model = fixed(["calls"], X, labels, featsmith.FeatsmithClassifier, positive_class="bad")
    assert re.search(r"raises the odds of “bad” by (9[7-9]|10[0-3])%", show(model).inner_text(".sentence"))
    assert "lowers y by 250." in show(
        fixed(["calls"], X, (1e4 - 250 * X.calls + rng.normal(0, 40, len(X))).rename("y"))
    ).inner_text(".sentence")


def test_a_surface_with_a_category_is_a_line_for_each_level_and_dates_are_dates(show):
    X = houses(600)[0].assign(sold=pd.date_range("2020-01-01", periods=600))
    y = X.age * (X.town == "Oak") + np.sin(X.index / 100) * 30
    model = fixed(["surface(age, town)", 'curve(days(sold, "2020-01-01"))'], X, y)
    lines, dates = map(cards(show(model)).get, ["surface(age, town)", 'curve(days(sold, "2020-01-01"))'])
    assert lines.locator(".legend li").all_inner_texts() == ["town:", "Ash", "Elm", "Oak"]
    assert re.match(
        r"Going from 2020-0[56]-\d\d to 2021-0[45]-\d\d in sold lowers", dates.locator(".sentence").inner_text()
    )


def test_the_search_and_the_formulas_start_folded(show, searched):
    page = show(searched)
    page.reload()
    assert not any(part.is_visible() for part in page.locator("#search figure, .copy").all())
    assert len(page.inner_text("body").split()) < 500


def test_a_feature_shows_the_same_card_in_a_notebook_and_styles_nothing_else(show, tab, priced):
    expected, page = cards(show(priced))["curve(age)"].locator("svg").inner_html(), tab[0]
    feature = next(one for one in pickle.loads(pickle.dumps(priced)).features_ if one.formula == "curve(age)")
    page.set_content(f"<p id='own'>A cell</p>{feature._repr_html_()}")
    assert page.locator("svg").inner_html() == expected
    style = "one => [getComputedStyle(one).marginTop, getComputedStyle(one).stroke]"
    assert page.locator("#own").evaluate(style) == ["16px", "none"]
    assert page.locator("path.effect").evaluate(style)[1] == "rgb(37, 99, 217)"
    assert json.loads(json.dumps(dataclasses.asdict(feature)))["formula"] == "curve(age)"


def test_large_tables_show_their_rule_or_their_fullest_cells(show, edited):
    X = pd.DataFrame(np.random.default_rng(0).integers(2, size=(60, 6)), columns=list("abcdef"))
    parity = {bits: (sum(bits) % 2, 3) for bits in itertools.product([0, 1], repeat=6)}
    many = {(row, column): (row - column, 1 + row * column) for row in range(50) for column in range(40)}
    change = with_formulas(
        lookup({variable: {"values": [0, 1]} for variable in range(6)}, parity, "rule"),
        lookup({0: {"values": list(range(50))}, 1: {"values": list(range(40))}}, many),
    )
    page = show(edited(fixed(["a", "b"], X, X.a + 0.5 * X.b), change))
    rule, cut = page.locator(".lookup").all()
    assert "count(a, b, c, d, e, f) is odd" in rule.inner_text()
    assert rule.locator(".tile").count() == 64
    assert "288 of 2,000 cells" in cut.inner_text()
    assert "1,912 rows" in cut.inner_text()


def test_confusion_counts_every_held_out_row_by_its_weight(show):
    X, y = product()
    labels = np.where(y > 0, "up", "down")
    model = featsmith.FeatsmithClassifier(effort=0, fixed_features=["a * b", "c"], random_state=0)
    weights = np.where(y > 0, 3.0, 1.0)
    page = show(model.fit(X, labels, sample_weight=weights))
    counts = [int(text.split()[0]) for text in page.locator("#predictions .tile").all_inner_texts()]
    expected = [len(y) * weights[labels == label].sum() / weights.sum() for label in ["down", "up"]]
    assert [sum(counts[:2]), sum(counts[2:])] == pytest.approx(expected, abs=1)
    assert "predicted probability of “up”" in page.inner_text("#predictions")


def test_hundreds_of_features_and_columns_start_folded(show):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(60, 500))).add_prefix("x")
    model = fixed([f"x{i} * x{i + 1}" for i in range(200)], X, X.x0 * X.x1, cv=2)
    page = show(model)
    assert (page.locator(".feature").count(), page.locator(".columns tbody tr").count()) == (200, 500)
    page.reload()
    assert page.evaluate("document.documentElement.scrollHeight") < 12 * PHONE["height"]
    page.emulate_media(media="print")
    assert page.locator(".columns tbody tr").last.evaluate("row => row.checkVisibility()")


@pytest.mark.parametrize("unit", [1e-200, 1e140])
def test_extreme_units_are_drawn(show, unit):
    X, y = product(60)
    page = show(fixed(["a * b", "c"], X.assign(c=X.c * unit), y * unit))
    assert page.locator(".feature svg").count() == 2


def test_dark_mode_is_for_the_screen_alone(show, regression):
    page = show(regression)

    def ink(**media):
        page.emulate_media(**media)
        return sum(map(int, re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).color"))))

    assert ink(color_scheme="light") < 200 < 600 < ink(color_scheme="dark")
    assert ink(color_scheme="dark", media="print") < 200


def test_a_long_formula_breaks_into_lines(show):
    page = show(fixed([" + ".join(f"sin({i} * a) * hinge(b - 0.{i})" for i in range(2, 9))], *product(60)))
    assert page.locator(".formula").evaluate("box => box.scrollWidth <= box.clientWidth && box.clientHeight > 60")


@pytest.fixture(scope="module")
def searched():
    X, y = product()
    return featsmith.FeatsmithRegressor(effort=0.2, random_state=0).fit(X, y + np.abs(X.a))


def test_a_search_shows_its_ladder_progress_and_agreement(show, searched):
    page = show(searched)
    assert page.locator("#search h3").all_inner_texts()[:3] == ["Size against score", "Progress", "Diversity"]
    assert page.locator("#search svg .pick").count() == 1
    assert re.search(r"Found by\s+\d+ of \d+ searches", page.inner_text("#features"))


def test_a_smaller_model_borrows_no_evidence_from_the_full_one(show, searched):
    smaller = searched.with_size(1)
    page = show(smaller)
    verdict = page.inner_text("#verdict")
    assert f"{smaller.validation_score_:.3f}" in verdict
    assert f"{searched.validation_score_:.3f}" not in verdict
    assert "smaller model" in verdict
    assert page.locator("#verdict svg, #predictions, .band").count() == 0
    assert page.locator(".feature .sentence").count() == 1


def test_the_command_reports_how_a_file_was_read(show, command, tmp_path):
    lines = [
        f"K{row};{row % 9},5;{13 + row % 9}/02/2024;{'' if row < 4 else 'ab'[row % 2]};{row},25" for row in range(40)
    ]
    (tmp_path / "data.csv").write_text("\n".join(["key;size;sold;kind;y", *lines]))
    fit = ["fit", "data.csv", "--target", "y", "--effort", "0", "--fixed", "size^2"]
    command(*fit, "--out", "model.json", "--report", "command.html", cwd=tmp_path)
    model = featsmith.load(tmp_path / "model.json")
    assert (tmp_path / "command.html").read_text(encoding="utf-8") == model.report().html
    assert [row.locator("> *").all_text_contents() for row in show(model).locator(".columns tbody tr").all()] == [
        ["key", "set aside", "looks like an ID", "", ""],
        ["size", "number", "0.5 to 8.5, median 4; decimal comma", "", "1"],
        ["sold", "date", "2024-02-13 to 2024-02-21; day before month", "", ""],
        ["kind", "category", "a, b", "4 (10%)", ""],
    ]


def test_a_feature_of_several_classes_is_told_by_the_odds_of_a_pair():
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"x": rng.normal(size=900)})
    labels = np.array(["low", "mid", "top"])[(np.outer(x.x, [-0.8, 0, 1]) + rng.gumbel(size=(900, 3))).argmax(axis=1)]
    model = featsmith.FeatsmithClassifier(effort=0, fixed_features=["x"]).fit(x, labels)
    (low, _, top), (next_low, _, next_top) = model.predict_proba(pd.DataFrame({"x": [0.0, 1.0]}))
    assert f"the odds of “top” against “low” by {next_top / next_low * low / top:.2g}" in model.report().html


def test_several_classes_have_one_card_for_each_set_of_columns(show):
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"size": rng.uniform(-2, 2, 3000), "kind": rng.choice(list("abcd"), 3000)})
    odds = np.column_stack([np.sin(3 * x["size"]), np.abs(x["size"]), x.kind == "a", x.kind == "b"])
    labels = np.array(["wave", "vee", "first", "second"])[(2 * odds + rng.gumbel(size=odds.shape)).argmax(axis=1)]
    model = featsmith.FeatsmithClassifier(random_state=0).fit(x, labels)
    column_sets = {frozenset(feature.columns) for feature in model.features_}
    assert len(column_sets) < len(model.features_)

    page = show(model)
    assert page.locator(".feature").count() == len(column_sets)
    assert sorted(page.locator(".copy").all_inner_texts()) == sorted(one.formula for one in model.features_)
    of_size = page.locator(".feature", has=page.locator(".title", has_text=re.compile("^size$")))
    assert of_size.locator("> .chart .legend li").all_inner_texts() == list(model.classes_)
    assert "the odds of “wave” against" in of_size.locator("> .sentence").inner_text()


def test_times_within_a_day_are_named_by_the_clock():
    minutes = np.random.default_rng(0).integers(60, 700, 300)
    x = pd.DataFrame({"at": pd.Timestamp("2024-01-01") + pd.to_timedelta(minutes, "min")})
    x["opens"] = x["at"].dt.strftime("%H:%M:%S")
    model = featsmith.FeatsmithRegressor(effort=0, fixed_features=['curve(days(at, "2024-01-01"))'])
    page = model.fit(x, np.sqrt(minutes)).report().html
    assert re.search(r"from 2024-01-01T\d\d:\d\d", page) and "1970" not in page
    assert "{}:{:02} to {}:{:02}".format(*divmod(minutes.min(), 60), *divmod(minutes.max(), 60)) in page
