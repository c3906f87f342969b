"""Unwrap scikit-learn's meta-estimators, which delegate only scikit-learn's own methods."""

from typing import Any


def unwrap_estimator(model: Any, x: Any) -> tuple[Any, Any]:
    """Return the fitted estimator inside any pipelines, searches and `RFE`s, and `x` transformed for it."""
    if hasattr(model, "steps"):  # a Pipeline
        return unwrap_estimator(model[-1], model[:-1].transform(x) if len(model.steps) > 1 else x)
    if hasattr(model, "support_") and hasattr(model, "estimator_"):  # an RFE
        return unwrap_estimator(model.estimator_, model.transform(x))
    if hasattr(model, "best_estimator_"):  # a hyperparameter search
        return unwrap_estimator(model.best_estimator_, x)
    return model, x
