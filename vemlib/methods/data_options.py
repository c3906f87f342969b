"""The options of `vemlib.fit` that describe the data, and the methods that support each."""

from dataclasses import dataclass
from typing import Any

from vemlib.likelihoods import LIKELIHOODS
from vemlib.methods import METHODS


@dataclass(frozen=True)
class DataOptions:
    """The options as the user gave them. None is the default of each."""

    sample_weight: Any = None
    groups: Any = None
    time_order: Any = None
    target_type: str | None = None
    bounds: Any = None

    def check_supported(self, method: str, likelihood: str | None) -> None:
        """Raise a `ValueError` if an option is set that `method` or `likelihood` would ignore."""
        for name, value in vars(self).items():
            if value is None or value is False:
                continue
            supported = [
                key
                for key, candidate in METHODS.items()
                if (
                    candidate.uses_sample_weight
                    if name == "sample_weight"
                    else candidate.models_data_structure
                )
            ]
            if method not in supported:
                raise ValueError(
                    f"{name} needs the method {' or '.join(map(repr, supported))}, not {method!r}"
                )
            needs_gaussian = name not in ("sample_weight", "groups")
            if needs_gaussian and likelihood is not None and LIKELIHOODS[likelihood].positive:
                raise ValueError(f"{name} needs the likelihood None or 'gaussian', not {likelihood!r}")


DEFAULT_DATA_OPTIONS = DataOptions()
