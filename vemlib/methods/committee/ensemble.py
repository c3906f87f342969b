"""A fitted committee: its members, their stacking weights, and their joint prediction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vemlib._utils.arrays import Array
from vemlib.distributions import Rule
from vemlib.methods.committee.members import Member, MemberFitter
from vemlib.methods.committee.mixture import MixturePredictive
from vemlib.methods.committee.transforms import InputTransform
from vemlib.preprocessing import validation
from vemlib.preprocessing.scaling import Data


@dataclass(frozen=True, eq=False)
class Committee:
    """The weighted ensemble of the default fit, available as `fit.data.committee`.

    Attributes
    ----------
    members : sequence of Member
        In decreasing order of weight, as in `fit.members`.
    weights : ndarray of shape (R,)
        The stacking weight of each member. They sum to 1.
    mean_units, noise_units : int
        The hidden units of the members that are networks.
    outlier_rows : ndarray of shape (n,)
        The positions in the user's x of the isolated outliers, which are down-weighted.
    input_transform, fitter
        Internal: the transform of the inputs, and the settings with which the members were fitted.

    Examples
    --------
    >>> import vemlib
    >>> data = vemlib.datasets.williams(32)
    >>> committee = vemlib.fit(data.x, data.y).data.committee
    >>> len(committee.members) == len(committee.weights)
    True
    """

    input_transform: InputTransform
    fitter: MemberFitter
    members: Sequence[Member]
    weights: Array
    mean_units: int
    noise_units: int
    outlier_rows: NDArray[np.intp]

    def predict(self, x: ArrayLike, rule: Rule | None) -> MixturePredictive:
        """Return the members' mixture at x, (T, N), in the user's units. `rule` is the quadrature rule over u."""
        inputs, features = self.input_transform(x), validation.check_inputs(x)
        moments = [member.predict_target_moments(inputs, features) for member in self.members]
        return self.fitter.make_mixture(self.members, moments, self.weights, rule)

    def forget_groups(self) -> "Committee":
        """Return the committee that treats every row as one of a new group."""
        return replace(self, members=[replace(member, known_groups=None) for member in self.members])

    @property
    def score(self) -> float:
        """The mixture's leave-one-out log density, summed over the targets, in the user's units."""
        densities = self.weights @ [member.densities for member in self.members]
        return float(
            (self.members[0].target.data.sample_weight * np.log(densities / self.fitter.spread)).sum()
        )

    @property
    def pits(self) -> Array:
        """The mixture's leave-one-out probability integral transform of each target, shape (T,)."""
        return self.weights @ [member.pits for member in self.members]


@dataclass(frozen=True)
class CommitteeData(Data):
    """The training data of a committee's highest-weighted member: its transformed y, and its design matrix as x."""

    committee: Committee

    @classmethod
    def from_committee(cls, committee: Committee) -> "CommitteeData":
        return cls(**vars(committee.members[0].build_training_data()), committee=committee)

    def standard_inputs(self, x: ArrayLike, name: str = "x") -> Array:
        """Return that member's design matrix for x, which is in the user's units. `name` is for error messages."""
        return self.committee.members[0].model.build_design_matrix(self.committee.input_transform(x, name))


def get_committee(data: Data) -> Committee | None:
    """Return the committee of the fit whose `data` attribute this is, or None for a fit by another method."""
    return data.committee if isinstance(data, CommitteeData) else None
