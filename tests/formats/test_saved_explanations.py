"""What a release's models say of their rows, now that all speaks of the positive class and of usual values."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from test_saved_models import unpickled

import featsmith

HERE = Path(__file__).parent

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def with_rows(name):
    model = featsmith.load(HERE / f"2/command/{name}.json")
    return model, pd.read_csv(HERE / "2/command/rows.csv").reindex(columns=model.feature_names_in_)


def test_an_offset_keeps_its_class_and_is_explained_against_the_positive_one():
    model, rows = with_rows("positive_class")
    parts = model.explain(rows, by="column")
    np.testing.assert_allclose(parts.sum(axis=1), logit(model.predict_proba(rows)[:, 0]), atol=1e-8)
    np.testing.assert_array_equal(parts.offset, -rows.prior)


def test_the_usual_level_is_the_one_that_the_tables_counted_most():
    model, rows = with_rows("guards")
    cells = pd.DataFrame(model.features_[0].tables[0]["cells"])
    assert model.features_[0].formula == "lookup(zip, channel)"
    commonest = cells.groupby(cells.levels.str[1]).rows.sum().idxmax()
    assert not model.explain(rows.assign(channel=commonest), by="column").channel.any()
    assert model.explain(rows, by="column").channel.any()


def test_labels_that_spell_numbers_keep_their_positive_class():
    path, rows = HERE / "2/labels/numbers_as_text", [[-1.5], [-0.3], [0.3], [1.5]]
    for model in featsmith.load(path.with_suffix(".json")), unpickled(path.with_suffix(".pickle")):
        assert model.positive_class == "10"
        assert model.predict(rows).tolist() == ["9", "10", "10", "10"]
        assert model.predict_proba(rows)[:, 0] == pytest.approx([0.069255, 0.372937, 0.627063, 0.930745], abs=1e-6)
