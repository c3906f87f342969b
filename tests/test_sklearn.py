"""The adapter follows scikit-learn's conventions."""

import numpy as np
import pytest
from joblib import parallel_config
from scipy import sparse
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import vemlib
from vemlib.sklearn import VEMRegressor, negative_nlpd

DATA = vemlib.datasets.williams(24)
X, Y = np.column_stack([DATA.x, np.cos(DATA.x)]), DATA.y


def make_regressor(**options):
    return VEMRegressor("vem", iterations=3, **options)


def make_search(estimator, **options):
    return GridSearchCV(estimator, {}, scoring=negative_nlpd, cv=2, **options)


def make_scaled_pipeline(estimator):
    return make_pipeline(StandardScaler(), estimator)


@pytest.mark.parametrize(
    ("make_wrapper", "inputs"),
    [
        (lambda: make_search(make_regressor()), X),
        (lambda: make_search(make_scaled_pipeline(make_regressor())), StandardScaler().fit_transform(X)),
        (lambda: make_scaled_pipeline(make_search(make_regressor())), StandardScaler().fit_transform(X)),
        (
            lambda: FrozenEstimator(make_scaled_pipeline(make_regressor()).fit(X, Y)),
            StandardScaler().fit_transform(X),
        ),
        (
            lambda: RFE(
                make_regressor(), n_features_to_select=1, importance_getter=lambda _: np.array([1, 0])
            ),
            X[:, :1],
        ),
    ],
)
def test_negative_nlpd_unwraps_meta_estimators(make_wrapper, inputs):
    expected = make_regressor().fit(inputs, Y).predict_distribution(inputs).logpdf(Y).mean()
    assert negative_nlpd(make_wrapper().fit(X, Y), X, Y) == pytest.approx(expected)


@pytest.mark.parametrize(
    "wrapper", [TransformedTargetRegressor(make_regressor()), make_search(make_regressor(), refit=False)]
)
def test_negative_nlpd_rejects_wrapper_without_distribution(wrapper):
    with pytest.raises(ValueError, match=f"{type(wrapper).__name__} predicts no distribution"):
        negative_nlpd(wrapper.fit(X, Y), X, Y)


def test_n_jobs_defaults_to_joblib_configuration(monkeypatch):
    monkeypatch.setattr(vemlib, "fit", lambda *_, workers, **__: workers)
    assert make_regressor().fit(X, Y).fit_ == 1
    with parallel_config("threading", n_jobs=3):
        assert make_regressor().fit(X, Y).fit_ == 3
        assert make_regressor(n_jobs=2).fit(X, Y).fit_ == 2


@pytest.mark.parametrize("sparse_type", [sparse.csr_matrix, sparse.coo_array])
def test_sparse_input_raises_descriptive_error(sparse_type):
    fitted = make_regressor().fit(X, Y)
    for call in (lambda x: vemlib.fit(x, Y), fitted.fit_.predict):
        with pytest.raises(ValueError, match=r"x is sparse.*x\.toarray\(\)"):
            call(sparse_type(X))
    for call in (lambda x: make_regressor().fit(x, Y), fitted.predict):
        with pytest.raises(TypeError, match=r"(?i)sparse.*toarray\(\)"):  # as scikit-learn's estimators do
            call(sparse_type(X))
