"""Numeric scores of a fit, and the diagnosis of poor generalisation, which can occur without variance collapse."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from vemlib import scores
from vemlib.explore.scene import Predict, Scene

# In nats above the true model. Beyond it, the test points get under two thirds of their true density.
MAX_EXCESS_NLPD = 0.5
MAX_GENERALISATION_GAP = 1.0  # test NLPD minus train NLPD, in nats


class Diagnosis(Enum):
    """A way in which a fit generalises poorly. The value is the wording that pictures display."""

    OVERCONFIDENT = "overconfident"
    HIGH_EXCESS_NLPD = "far off"
    OVERFITTED = "overfitted"
    WORSE_THAN_HISTOGRAM = "worse than a histogram"


@dataclass(frozen=True)
class FitScores:
    """The scores that `Scene.scores` displays, as numbers."""

    train_nlpd: float
    test_nlpd: float
    true_model_nlpd: float | None  # None for real data
    coverage_percent: int  # of the 95% prediction interval on the test points, rounded as it is displayed

    @classmethod
    def compute(cls, scene: Scene, predict: Predict) -> "FitScores":
        """Score the model `predict` on the training and test data of `scene`."""
        test_prediction = predict(scene.test.x)
        return cls(
            train_nlpd=scores.nlpd(predict(scene.train.x), scene.train.y),
            test_nlpd=scores.nlpd(test_prediction, scene.test.y),
            true_model_nlpd=scene.true_model_nlpd,
            coverage_percent=round(100 * scores.coverage(test_prediction, scene.test.y)),
        )

    def to_dict(self) -> dict[str, float | str]:
        """Return the scores by their display labels, as `Scene.scores` does."""
        labelled: dict[str, float | str] = {"Train NLPD": self.train_nlpd, "Test NLPD": self.test_nlpd}
        if self.true_model_nlpd is not None:
            labelled["True model"] = self.true_model_nlpd
        labelled["In 95% band"] = f"{self.coverage_percent}%"
        return labelled


def diagnose_fit(fit_scores: FitScores, test_point_count: int) -> Diagnosis | None:
    """Return the most serious problem that `fit_scores` show, or None if they show none."""
    # A calibrated interval also undercovers by chance, the more so on few test points.
    coverage_tolerance = max(0.055, 3 * np.sqrt(0.95 * 0.05 / test_point_count))
    if fit_scores.coverage_percent / 100 < 0.95 - coverage_tolerance:
        return Diagnosis.OVERCONFIDENT
    true_model_nlpd = fit_scores.true_model_nlpd
    if true_model_nlpd is not None and fit_scores.test_nlpd - true_model_nlpd > MAX_EXCESS_NLPD:
        return Diagnosis.HIGH_EXCESS_NLPD
    if fit_scores.test_nlpd - fit_scores.train_nlpd > MAX_GENERALISATION_GAP:
        return Diagnosis.OVERFITTED
    return None
