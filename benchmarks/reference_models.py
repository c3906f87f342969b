"""vemlib's default fit and the reference models, with a common interface.

Each `fit_*(x, y, seed)` returns a function that maps x_new inputs to a predictive distribution.
"""

import warnings
from functools import partial
from types import SimpleNamespace

import numpy as np
from scipy import stats
from sklearn.model_selection import train_test_split

import vemlib

MAX_GAUSSIAN_PROCESS_ROW_COUNT = 1100  # The time to fit is cubic in the number of rows.


def fit_default(x, y, seed):
    return vemlib.fit(x, y, seed=seed, progress=False).predict


def fit_ngboost(x, y, seed, split=train_test_split):
    """Fit NGBoost with its default base learner and learning rate.

    Choose the number of trees by early stopping on a fifth of the rows, then refit on all rows.
    """
    from ngboost import NGBRegressor

    x_train, x_validation, y_train, y_validation = split(x, y, test_size=0.2, random_state=seed)
    tuning_model = NGBRegressor(n_estimators=2000, verbose=False, random_state=seed)
    tuning_model.fit(x_train, y_train, X_val=x_validation, Y_val=y_validation, early_stopping_rounds=50)
    model = NGBRegressor(
        n_estimators=tuning_model.best_val_loss_itr + 1, verbose=False, random_state=seed
    ).fit(x, y)
    return lambda x_new: stats.norm(**model.pred_dist(x_new).params)


def fit_catboost(x, y, seed, split=train_test_split, **tuning_options):
    """Fit CatBoost with RMSEWithUncertainty. Early stopping and the refit are as for NGBoost."""
    from catboost import CatBoostRegressor

    options = {"loss_function": "RMSEWithUncertainty", "random_seed": seed, "verbose": False}
    options["allow_writing_files"] = False
    x_train, x_validation, y_train, y_validation = split(x, y, test_size=0.2, random_state=seed)
    tuning_model = CatBoostRegressor(**{"iterations": 2000} | tuning_options, **options)
    tuning_model.fit(x_train, y_train, eval_set=(x_validation, y_validation), early_stopping_rounds=50)
    tree_count, learning_rate = tuning_model.get_best_iteration() + 1, tuning_model.learning_rate_
    final_options = tuning_options | {"iterations": tree_count, "learning_rate": learning_rate}
    model = CatBoostRegressor(**final_options, **options).fit(x, y)

    def predict(x_new):
        mean, variance = model.predict(x_new, prediction_type="RMSEWithUncertainty").T
        return stats.norm(mean, np.sqrt(variance))

    return predict


def fit_gaussian_process(x, y, seed):
    """Fit a Gaussian process to standardised data, by maximising the marginal likelihood.

    The kernel is an RBF with a length scale for each input, plus white noise.
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF, WhiteKernel
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    kernel = 1.0 * RBF(np.ones(x.shape[1])) + WhiteKernel(0.1)
    model = make_pipeline(
        StandardScaler(), GaussianProcessRegressor(kernel, normalize_y=True, random_state=seed)
    )
    with warnings.catch_warnings():
        # The length scale of an irrelevant input reaches its upper bound.
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(x, y)
    return lambda x_new: stats.norm(*model.predict(x_new, return_std=True))


# The reference models of tables.py


def fit_least_squares(x, y, seed):
    """Fit ordinary least squares. Its exact predictive distribution is a Student t."""
    centre, scale = x.mean(axis=0), np.where(x.std(axis=0) > 0, x.std(axis=0), 1)

    def build_design_matrix(rows):
        return np.column_stack([(rows - centre) / scale, np.ones(len(rows))])

    pseudoinverse = np.linalg.pinv(build_design_matrix(x), rcond=1e-10)
    weights, degrees_of_freedom = (
        pseudoinverse @ y,
        max(len(y) - np.linalg.matrix_rank(build_design_matrix(x), rtol=1e-10), 1),
    )
    variance = np.sum((build_design_matrix(x) @ weights - y) ** 2) / degrees_of_freedom
    return lambda x_new: stats.t(
        degrees_of_freedom,
        build_design_matrix(x_new) @ weights,
        np.sqrt(variance * (1 + np.sum((build_design_matrix(x_new) @ pseudoinverse) ** 2, axis=1))),
    )


def fit_least_squares_on_logarithms(x, y, seed):
    """Fit least squares on the logarithm of each positive input, and of y if it is non-negative."""
    positive = x.min(axis=0) > 0

    def take_logarithms(rows):
        return np.where(positive, np.log(np.maximum(rows, np.where(positive, x.min(axis=0) / 10, 1))), rows)

    if y.min() < 0:
        predict = fit_least_squares(take_logarithms(x), y, seed)
        return lambda x_new: predict(take_logarithms(x_new))
    offset = 0 if y.min() > 0 else y[y > 0].min()
    predict = fit_least_squares(take_logarithms(x), np.log(y + offset), seed)
    return lambda x_new: SimpleNamespace(
        cdf=lambda y: predict(take_logarithms(x_new)).cdf(np.log(np.maximum(y + offset, 1e-300)))
    )


def fit_matern_process(x, y, seed):
    """Fit a Gaussian process with a Matérn kernel (ν = 2.5) plus white noise.

    With up to 12 inputs, each has its own length scale. The kernel is tuned on at most 400 rows.
    """
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import Matern, WhiteKernel
    from sklearn.preprocessing import StandardScaler

    input_count, standardise = x.shape[1], StandardScaler().fit(x).transform
    kernel = 1.0 * Matern(
        np.full(input_count if input_count <= 12 else 1, np.sqrt(input_count)), nu=2.5
    ) + WhiteKernel(0.1)
    with warnings.catch_warnings(action="ignore"):
        tuned = GaussianProcessRegressor(kernel, normalize_y=True).fit(standardise(x[:400]), y[:400])
    model = GaussianProcessRegressor(tuned.kernel_, normalize_y=True, optimizer=None).fit(standardise(x), y)
    return lambda x_new: stats.norm(*model.predict(standardise(x_new), return_std=True))


def split_off_first_fifth(x, y, **_):
    """Split like `train_test_split`, but with the first fifth of the rows as the validation set."""
    validation_size = len(y) // 5
    return x[validation_size:], x[:validation_size], y[validation_size:], y[:validation_size]


TABLE_REFERENCE_MODELS = {
    "Least squares": fit_least_squares,
    "Least squares on logarithms": fit_least_squares_on_logarithms,
    "Gaussian process": fit_matern_process,
    "CatBoost": partial(
        fit_catboost, split=split_off_first_fifth, iterations=1000, learning_rate=0.05, thread_count=1
    ),
    "NGBoost": partial(fit_ngboost, split=split_off_first_fifth),
}

MODELS = {
    "vemlib": fit_default,
    "NGBoost": fit_ngboost,
    "CatBoost": fit_catboost,
    "Gaussian process": fit_gaussian_process,
}
