"""Tests of the discovery of likelihood modules."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from vemlib.likelihoods import LIKELIHOODS

ROOT = Path(__file__).parents[1]

FIT_RAYLEIGH_SCRIPT = """
import numpy as np, vemlib
from scipy import stats

rng = np.random.default_rng(0)
x = rng.random(1200)
y = rng.rayleigh(1 + 3 * x)
true_nlpd = vemlib.scores.nlpd(stats.rayleigh(scale=1 + 3 * x[400:]), y[400:])
for method in ["vem-newton", "vem-full"]:
    fit = vemlib.fit(x[:400], y[:400], method, "rayleigh")
    assert abs(vemlib.scores.nlpd(fit.predict(x[400:]), y[400:]) - true_nlpd) < 0.03
fit = vemlib.fit(x, y, "ml", "rayleigh", iterations=5)
assert np.isclose(fit.objective, fit.predict(x).logpdf(y).sum())
"""


@pytest.mark.integration
def test_documented_likelihood_needs_only_its_own_module(tmp_path):
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text("utf-8"), re.S)
    shutil.copytree(ROOT / "vemlib", tmp_path / "vemlib")
    (tmp_path / "vemlib/likelihoods/rayleigh.py").write_text(example, encoding="utf-8")
    subprocess.run([sys.executable, "-c", FIT_RAYLEIGH_SCRIPT], cwd=tmp_path, check=True)


def test_likelihood_order_matches_released_lessons():
    assert list(LIKELIHOODS) == ["gaussian", "rectified", "exponential", "lognormal"]
