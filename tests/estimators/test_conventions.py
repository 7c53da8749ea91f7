"""scikit-learn's own checks. They pass tables, each row of which is a document that is an array."""

import pytest
from sklearn.utils.estimator_checks import estimator_checks_generator

import jsonmill as jm

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

QUICK = {"dim": 8, "epochs": 25, "learning_rate": 0.03, "random_state": 0}
CANNOT_APPLY = {
    "documents have no fixed number of features": [
        "check_n_features_in",
        "check_n_features_in_after_fitting",
    ],
    "a flat array is a list of documents that are numbers": [
        "check_fit1d",
        "check_fit2d_predict1d",
    ],
    "documents come as a sequence, a source or a frame, and a bare __array__ is none": [
        "check_classifier_data_not_an_array",
        "check_regressor_data_not_an_array",
        "check_sample_weights_not_an_array",
        "check_transformer_data_not_an_array",
    ],
    "this is refused, but in words about documents and not with scikit-learn's": [
        "check_classifiers_regression_target",
        "check_complex_data",
        "check_estimator_sparse_array",
        "check_estimator_sparse_matrix",
        "check_estimators_empty_data_messages",
    ],
    "a repeated document changes the schema, the folds and the batches, and a weight does not": [
        "check_sample_weight_equivalence_on_dense_data"
    ],
    "a column of labels is as good as a list, and needs no warning": ["check_supervised_y_2d"],
    "a row of another length is read, or reported as a mismatch, and is no error": [
        "check_classifiers_train",
        "check_outliers_train",
    ],
}


ESTIMATORS = [
    jm.JsonClassifier(learners=["network", "linear"], **QUICK),
    jm.JsonRegressor(learners=["network", "linear"], **QUICK),
    jm.JsonVectorizer(),
    jm.JsonAnomalyDetector(contamination=0.1, random_state=0),
]


@pytest.mark.parametrize(
    ("estimator", "check"),
    [
        pytest.param(estimator, check, id=f"{type(estimator).__name__}-{check.func.__name__}")
        for each in ESTIMATORS
        for estimator, check in estimator_checks_generator(each)
        if not any(check.func.__name__ in checks for checks in CANNOT_APPLY.values())
    ],
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
