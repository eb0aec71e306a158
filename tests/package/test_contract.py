"""scikit-learn's contract, for all five estimators."""

import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils import estimator_checks as checks

from featsmith import FEW, MFE, FeatsmithClassifier, FeatsmithRegressor, FeatsmithTransformer

pytestmark = pytest.mark.filterwarnings("ignore")

QUICK = {"cv": 2, "n_jobs": 1, "random_state": 0}
ESTIMATORS = [
    FeatsmithRegressor(effort=0.02, **QUICK),
    FeatsmithClassifier(effort=0.02, **QUICK),
    FeatsmithTransformer(effort=0.02, **QUICK),
    FEW(generations=2, **QUICK),
    FEW(generations=2, classification=True, **QUICK),
    MFE(generations=3, population_size=10, **QUICK),
    FeatsmithRegressor(Ridge(), effort=0.02, output="learner", **QUICK),
    FEW(LogisticRegression(), generations=1, classification=True, **QUICK),
]
LEFT_OUT = [
    checks.check_dataframe_column_names_consistency,
    checks.check_get_feature_names_out_error,
    checks.check_transformer_get_feature_names_out,
    checks.check_transformer_get_feature_names_out_pandas,
    checks.check_set_output_transform,
    checks.check_set_output_transform_pandas,
    checks.check_set_output_transform_polars,
    checks.check_global_output_transform_pandas,
    checks.check_global_set_output_transform_polars,
]


def expected_failures(estimator):
    reason = "repeats that may be chance fall into other folds than one weighted row"
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@checks.parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_check_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("check", LEFT_OUT, ids=lambda check: check.__name__)
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_feature_names_and_set_output(estimator, check):
    check(type(estimator).__name__, estimator)
