"""`committee`, the default method: an ensemble of models, each fitted by `vem-full`, and combined by stacking.

`basis_functions` and `transforms` define the candidate models, and `members` fits one of them. `model_selection`
chooses which to fit, and `stacking` weights them by their leave-one-out densities. `ensemble` holds the result,
and `mixture` is its predictive distribution. `settings` has the tuned constants.

Three mechanisms adapt it to the data. `noise_mixture` learns the shape of the noise, and `discrete` rounds predictions
of an integer target. `dependence` detects `groups` of rows, and serial correlation, which `time_series` models.
"""

from vemlib.methods.committee.ensemble import Committee
from vemlib.methods.committee.members import Member

__all__ = ["Committee", "Member"]
