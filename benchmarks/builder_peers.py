"""The builders of formulas that featsmith races. Each runs on one thread, and tells its size in nodes.

This file does not import featsmith, so it also runs in the environment that some of the peers need:
python benchmarks/builder_peers.py DATA PEER SET SPLIT
"""

from __future__ import annotations

import contextlib
import json
import os
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import encoder, split, timed
from lightgbm import LGBMRegressor
from sklearn.linear_model import LassoCV
from sklearn.metrics import r2_score
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from threadpoolctl import threadpool_limits

# A peer takes the training columns, their target, the test columns and a seed. It gives predictions and its size.
Answer = tuple[Any, int]
Peer = Callable[[Any, Any, Any, int], Answer]


def operon_regressor(seed: int) -> Any:
    """Return Operon, set to search for ten seconds."""
    from pyoperon.sklearn import SymbolicRegressor

    return SymbolicRegressor(
        allowed_symbols="add,sub,mul,aq,sin,tanh,square,exp,constant,variable",
        objectives=["r2", "length"],
        optimizer_iterations=3,
        population_size=500,
        generations=10**6,
        max_evaluations=10**9,
        max_time=10,
        # Its default criterion assumes noise of variance 1, and so picks a tiny model for a standardised target.
        model_selection_criterion="mean_squared_error",
        random_state=seed,
    )


def operon(x: Any, y: Any, test: Any, seed: int) -> Answer:
    model = operon_regressor(seed).fit(np.asfortranarray(x), y)
    return model.predict(np.asfortranarray(test)), model.model_.Length


def lasso_on(x: Any, y: Any, test: Any, sizes: Any) -> Answer:
    """Fit the Lasso to constructed columns, and add up the sizes of those that it keeps."""
    scaler = StandardScaler().fit(x)
    model = LassoCV(cv=5).fit(scaler.transform(x), y)
    return model.predict(scaler.transform(test)), int(np.asarray(sizes)[model.coef_ != 0].sum())


def gplearn(x: Any, y: Any, test: Any, seed: int) -> Answer:
    from gplearn.genetic import SymbolicTransformer

    model = SymbolicTransformer(generations=10, population_size=1000, n_components=10, random_state=seed).fit(x, y)
    x, test = (np.hstack([part, model.transform(part)]) for part in (x, test))
    return lasso_on(x, y, test, [1] * model.n_features_in_ + [program.length_ for program in model])


def polynomial(x: Any, y: Any, test: Any, seed: int) -> Answer:
    terms = PolynomialFeatures(2, include_bias=False).fit(x)
    return lasso_on(terms.transform(x), y, terms.transform(test), 2 * terms.powers_.sum(axis=1) - 1)


def autofeat(x: Any, y: Any, test: Any, seed: int) -> Answer:
    from autofeat import AutoFeatRegressor
    from sympy import preorder_traversal

    np.random.seed(seed)
    model = AutoFeatRegressor(feateng_steps=2, n_jobs=1).fit(x, y)
    formulas = [model.feature_formulas_[name] for name in model.new_feat_cols_]
    size = sum(len(list(preorder_traversal(formula))) for formula in formulas)
    return model.predict(test), size + len(model.good_cols_) - len(formulas)


def tree_nodes(model: Any) -> int:
    return int(sum(2 * tree["num_leaves"] - 1 for tree in model.booster_.dump_model()["tree_info"]))


def lightgbm(x: Any, y: Any, test: Any, seed: int) -> Answer:
    model = LGBMRegressor(n_jobs=1, verbose=-1, random_state=seed).fit(x, y)
    return model.predict(test), tree_nodes(model)


def openfe(x: Any, y: Any, test: Any, seed: int) -> Answer:
    from openfe import OpenFE, transform

    x, test = (pd.DataFrame(part).add_prefix("x") for part in (x, test))
    # It writes its tables to the current folder.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        found = OpenFE().fit(data=x, label=pd.DataFrame(y), task="regression", n_jobs=1, seed=seed, verbose=False)
        x, test = transform(x, test, found[:10], n_jobs=1)
    return lightgbm(x, y, test, seed)


PEERS: dict[str, Peer] = {peer.__name__: peer for peer in (polynomial, operon, gplearn, openfe, autofeat)}
# These get the columns in their own units, since their logarithms and ratios depend on them.
UNSCALED = {"autofeat", "openfe", "gplearn"}
# What each imports before its clock starts.
MODULES = {
    "operon": "pyoperon.sklearn",
    "gplearn": "gplearn.genetic",
    "autofeat": "autofeat",
    "openfe": "openfe",
}


def measure(data: Path, peer: str, name: str, k: int) -> dict[str, Any]:
    """Return the peer's test R², CPU seconds and size on one split."""
    x, test, y, truth = split(data, name, k)
    prepare = encoder(scale=peer not in UNSCALED).fit(x)
    x, test = prepare.transform(x), prepare.transform(test)
    center, spread = y.mean(), y.std()
    __import__(MODULES.get(peer, "lightgbm"))
    with threadpool_limits(1), contextlib.redirect_stdout(sys.stderr):
        (predictions, size), seconds = timed(lambda: PEERS[peer](x, np.array((y - center) / spread), test, k))
    predictions = np.nan_to_num(np.ravel(predictions), posinf=0, neginf=0)
    return {"score": r2_score(truth, center + spread * predictions), "seconds": seconds, "size": int(size)}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    os.environ["PYTHONWARNINGS"] = "ignore"
    print(json.dumps(measure(Path(sys.argv[1]), sys.argv[2], sys.argv[3], int(sys.argv[4]))))
