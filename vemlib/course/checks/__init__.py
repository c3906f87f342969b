"""The checks of the course's exercise sheets, with one module per sheet.

Completed sheets call the checks by name, and each parameter names a student's variable. A check and its
parameters must therefore never be renamed or removed.

Most checks compare the student's function with a local `compute_expected`. Its optional parameters default
to the correct formula, and any other value reproduces a known mistake. Single-letter names are the symbols
of the sheet's equations.
"""

from typing import Any

Mistakes = dict[str, Any]  # maps a hint to the incorrect function or value that it explains

SIGN_OF_U_HINT = "Check the sign of u. It is the log-precision: a large u means little noise."
EXP_OF_MEAN_HINT = (
    "The expectation of an exponential is not the exponential of the mean: the variance v comes in."
)
MISSING_HALF_HINT = "A factor ½ is missing."
MISSING_WEIGHT_VARIANCE_HINT = (
    "The weights' variance is missing: the curve's own uncertainty adds to the expected squared error."
)
SCORED_ON_TRAINING_HINT = (
    "That choice comes from the training points. Score on points that the fit has not seen."
)
VARIANCE_FOR_STD_HINT = "There is a variance where a standard deviation belongs: take its square root."
RATE_FOR_SCALE_HINT = "A rate is being used as a scale. The scale is 1 / rate."
