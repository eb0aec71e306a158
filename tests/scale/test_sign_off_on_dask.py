"""Scorecards and validations on Dask give what they give in memory."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from featsmith import FeatsmithClassifier

INPUTS = ["a", "b", "c"]


def test_a_scorecard_and_its_validation(long, any_client):
    table = long.assign(old=1 / (1 + np.exp(4 - 2.7 * long.a)), side=np.where(long.c > 1.5, "left", "right"))
    rows = dd.from_pandas(table, 3)
    smooth = FeatsmithClassifier(fixed_features=["curve(a / b)"], effort=0, random_state=0)
    card = smooth.fit(table[INPUTS][:3000], table.two[:3000]).refit(rows[INPUTS], rows.two, points=(600, 50, 20))
    assert sum(line["rows"] for line in card.effects()[1:]) == len(table)
    np.testing.assert_array_equal(card.predict_points(rows[INPUTS]).compute(), card.predict_points(table[INPUTS]))

    expected = card.validate(table[[*INPUTS, "side"]], table.two, compare=table.old, by=["side"])
    found = card.validate(rows[[*INPUTS, "side"]], rows.two, compare=rows.old, by=["side"])
    assert found.passed and found.verdict == expected.verdict
    assert found.scores == pytest.approx(expected.scores) and found.stability == pytest.approx(expected.stability)
    for field in ("actual_vs_expected", "segments"):
        pd.testing.assert_frame_equal(pd.DataFrame(getattr(found, field)), pd.DataFrame(getattr(expected, field)))
