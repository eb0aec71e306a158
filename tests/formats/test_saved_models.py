"""Model files of each format open whole, and predict what they did when they were saved. Never regenerate them."""

import json
from pathlib import Path

import pandas as pd
import pytest

import featsmith

HERE = Path(__file__).parent


@pytest.mark.filterwarnings("ignore:.*clamped")
@pytest.mark.parametrize("path", sorted(HERE.glob("*/*.json")), ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_saved_model_opens_and_predicts_as_before(path):
    expected = json.loads(path.parent.with_suffix(".json").read_text())[path.stem]
    model = featsmith.load(path)
    rows = pd.read_csv(HERE / "rows.csv", parse_dates=["day"])[list(model.feature_names_in_)]
    assert [feature.formula for feature in model.features_] == expected["formulas"]
    assert model.validation_score_ == expected["validation_score"]
    assert model.predict(rows).tolist() == pytest.approx(expected["predictions"])
