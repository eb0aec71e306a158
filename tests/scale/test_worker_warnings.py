"""What a worker has to say of its rows reaches the user."""

import threading
import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd

from featsmith import FeatsmithRegressor


def test_an_emptied_column_is_named_on_the_client(client):
    X = pd.DataFrame({"income": np.arange(50.0)})
    model = FeatsmithRegressor(fixed_features=["income"], effort=0).fit(X, X.income % 7 + X.income)
    is_named = threading.Event()

    def note(message, *_):
        if "`income` is empty" in str(message):
            is_named.set()

    with warnings.catch_warnings():
        warnings.simplefilter("always")
        warnings.showwarning = note
        model.predict(dd.from_pandas(X * np.nan, npartitions=2)).compute()
        assert is_named.wait(timeout=60)
