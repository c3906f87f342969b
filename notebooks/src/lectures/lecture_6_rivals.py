# %% [markdown] name="title" slideshow={"slide_type": "slide"}
# # The rivals, and a project
#
# Lecture 6: which method, and what can you honestly report?

# %% [markdown] slideshow={"slide_type": "skip"}
# **Notes (1 min).** This lecture covers lessons 13 and 14. If you run late, skip quantile regression and the
# committee's explorer. Keep the standard errors, which every project needs.

# %% [raw] include="lecture_1_curves"
# to-present

# %% name="setup" slideshow={"slide_type": "skip"}
from vemlib import explore
from vemlib.explore import slides

slides.use_style()

# %% [markdown] name="gp" slideshow={"slide_type": "slide"}
# ## A Gaussian process
#
# A **kernel** gives the prior covariance of the curve at any two inputs:
#
# $$\mathcal{K}(x, x') = \sigma_\mu^2 \, e^{-(x - x')^2 / 2\psi^2}$$
#
# The targets have the covariance $V = \mathcal{K} + \sigma^2 I$, and the posterior is exact:
#
# $$\bar\mu(x) = \mathcal{K}_x^\top V^{-1} Y \qquad \operatorname{Var} \mu(x) = \sigma_\mu^2 - \mathcal{K}_x^\top V^{-1} \mathcal{K}_x$$
#
# > So is the evidence, which chooses $\psi$, $\sigma_\mu$ and $\sigma$ with no held-out data.

# %% [markdown] slideshow={"slide_type": "skip"}
# **Notes (4 min).** Here $\mathcal{K}$ alone is the matrix for the training inputs, and $\mathcal{K}_x$ the
# vector between them and $x$. It is Bayesian linear regression with endlessly many features. The solve costs
# $T^3$. Ask what it assumes: one noise level, and one length scale $\psi$ everywhere.

# %% [markdown] name="ensemble" slideshow={"slide_type": "slide"}
# ## A deep ensemble, and β-NLL
#
# Train several networks from random starts, each with two outputs, $\mu$ and $u$. Stop each early, and mix
# their densities.
#
# **β-NLL** multiplies each point's gradient by $\omega^{-\beta}$, so it pulls on the curve with
#
# $$\omega^{1 - \beta} \varepsilon$$
#
# > With β = ½, a region that was written off as noise keeps more of its say.

# %% [markdown] slideshow={"slide_type": "skip"}
# **Notes (3 min).** There is no $Q$ and no prior: the members' disagreement stands in for the epistemic part.
# With β = 0 this is the Gaussian loss, and with β = 1 the mean is fitted by plain least squares. It repairs
# the optimisation, and is no cure for the collapse. Lesson 13 also shows the loss in PyTorch.

# %% [markdown] name="poll-best-method" slideshow={"slide_type": "slide"}
# ## Poll: the best method
#
# We have 32 points on a smooth curve, with constant noise. Which predicts better?
#
# - **A.** The deep ensemble, since it can learn any noise
# - **B.** The Gaussian process
# - **C.** They must tie, since both contain the truth

# %% [markdown] slideshow={"slide_type": "fragment"}
# > **B.** Its assumptions are true here, so it has less to learn.

# %% [markdown] slideshow={"slide_type": "skip"}
# **Notes (4 min).** The belief to correct: one method wins everywhere. Ask the class to design data on which
# the Gaussian process loses. They should think of varying noise, and of a jump.

# %% name="explore-rivals" slideshow={"slide_type": "slide"} alt="Explorer. Two methods on the same data, with their bands, their scores and their coverage by region."
slides.demonstrate(
    explore.rivals(preset="gp-at-home"),
    "Vote before each: “A GP has one noise level”, “A jump is hard for a GP” and “Waves written off as noise”.",
)

# %% [markdown] slideshow={"slide_type": "skip"}
# **Notes (6 min).** Say that the course's competitor is `vem-full`, and not the paper's V-EM. Point to the
# CRPS, and then to the coverage by region. One noise level fails by region, and a second process for the
# noise helps where that varies smoothly. At the jump, `vem-full` wins. On the waves, β-NLL fits much of what
# the Gaussian loss writes off, but stays far behind a Gaussian process.

# %% [markdown] name="quantiles" slideshow={"slide_type": "slide"}
# ## Quantile regression
#
# Assume no shape for the noise. To learn the quantile at the level $q$, minimise the **pinball loss**:
#
# $$\max\big(q \, \varepsilon, \ (q - 1) \, \varepsilon\big)$$
#
# Two quantiles make a band, which can follow skewed noise.
#
# > There is no density, and so no NLPD. Compare by the CRPS.

# %% [markdown] slideshow={"slide_type": "skip"}
# **Notes (3 min).** Draw the loss: a V with the slopes $q - 1$ and $q$. Its expectation is least where a
# share $q$ of the targets lies below. Averaged over all levels, it is half the CRPS.

# %% [markdown] name="conformal" slideshow={"slide_type": "slide"}
# ## Split conformal prediction
#
# 1. Fit any model, with $n$ points held out.
# 2. Sort the absolute residuals of those points.
# 3. For a 95% band, its half-width is the one with the rank
#
# $$\lceil 0.95 \, (n + 1) \rceil$$
#
# > If new points are like the held-out ones, the next is in the band with a probability of at least 95%,
# > however poor the model.

# %% [markdown] slideshow={"slide_type": "skip"}
# **Notes (4 min).** The proof is one line: a new residual is equally likely to take each of the $n + 1$
# ranks. "Like" means exchangeable, which a drifting time series is not. The promise is an average, over the
# held-out sample too.

# %% [markdown] name="poll-guarantee" slideshow={"slide_type": "slide"}
# ## Poll: a guarantee
#
# A conformal band is guaranteed to cover 95%. At your own $x$, it covers
#
# - **A.** At least 95%
# - **B.** About 95%, if many points were held out
# - **C.** Perhaps far less

# %% [markdown] slideshow={"slide_type": "fragment"}
# > **C.** The guarantee is *marginal*: an average over all $x$.

# %% [markdown] slideshow={"slide_type": "skip"}
# **Notes (4 min).** The belief to correct: guaranteed coverage holds at each $x$. It is lesson 5's band of
# one width again. Dividing the residuals by a learnt noise level keeps the guarantee, and evens the coverage
# out as far as that level is right. The explorer's preset “95% overall, not everywhere” shows both.

# %% [markdown] name="which-method" slideshow={"slide_type": "slide"}
# ## Which, and when?
#
# | If | Try |
# |---|---|
# | the curve is smooth, and the noise constant | a Gaussian process |
# | the noise varies, and you need a density | `vem-full`, not the paper's V-EM |
# | you already have a network, or data that need one | a β-NLL ensemble |
# | the noise has an unknown shape, and a band will do | quantile regression |
# | you must promise an overall coverage | conformal prediction |

# %% [markdown] slideshow={"slide_type": "skip"}
# **Notes (3 min).** No method won on all five of lesson 13's data sets. That contest is small, and on the
# home ground of `vem-full`, with one input and few points. It says nothing of large data, and its results are
# not those of the paper's V-EM, which can be far behind. A second Gaussian process, for the noise, draws
# level with `vem-full` where the noise varies smoothly. Score the candidates on the same held-out points, and
# check their coverage by region.

# %% [markdown] name="break" slideshow={"slide_type": "slide"}
# # Break
#
# Next: from a raw table to a one-page report

# %% [markdown] slideshow={"slide_type": "skip"}
# **Notes (5 min).** Leave them a question: a team in Antarctica has calipers, but no scales. How well can it
# tell a penguin's mass?

# %% [markdown] name="decide" slideshow={"slide_type": "slide"}
# ## Before any fit
#
# How well can next season's team tell a penguin's mass, without scales?
#
# 1. **Which rows?** Account for every one that you drop.
# 2. **Which columns?** Only those that will be known in time.
# 3. **Which test?** One that resembles the use. Lock it away.
#
# > To predict a new season, test on a season that the fit has not seen.

# %% [markdown] slideshow={"slide_type": "skip"}
# **Notes (3 min).** The table has 344 birds, from 2007 to 2009. Let the class decide about the year: it goes,
# since next season's is one that we have never seen. We lock away 2009, and open it once.

# %% [markdown] name="stacking" slideshow={"slide_type": "slide"}
# ## The committee
#
# `vemlib.fit(x, y)` fits several **members**: lines, sums of curves and networks, on $y$ and perhaps on
# $\sqrt{y}$ and $\log y$.
#
# Member $j$ gives the density $p_{jt}$ to target $t$, when that is left out. **Stacking** mixes them, with
# the weights $\rho_j$ that maximise
#
# $$\sum_t \log \sum_j \rho_j \, p_{jt}$$
#
# > A weight says what a member adds to the others.

# %% [markdown] slideshow={"slide_type": "skip"}
# **Notes (4 min).** The weights are never negative, and sum to 1. With few points they are noisy, so `vemlib`
# steadies them with a prior. Leaving out needs no new fit: divide each residual by one minus its leverage, as
# in lesson 3. For a network that is an approximation. A weight is not the probability that its member is
# true.

# %% [markdown] name="poll-mix" slideshow={"slide_type": "slide"}
# ## Poll: mix, or pick?
#
# On ten points, we can mix ten polynomials, or pick the one with the best leave-one-out score. On new data,
# mixing is
#
# - **A.** Better on nearly every sample
# - **B.** Often a little worse, but better on average
# - **C.** Worse on average

# %% [markdown] slideshow={"slide_type": "fragment"}
# > **B.** Mixing is insurance against a bad pick.

# %% [markdown] slideshow={"slide_type": "skip"}
# **Notes (4 min).** The belief to correct: the best single model is the best prediction. In lesson 14 the
# mixture loses more often than not, by a little, and now and then avoids a disaster. With thirty points, the
# mixture's lead is tiny.

# %% name="explore-committee" slideshow={"slide_type": "slide"} alt="Explorer. The committee's band, its members' leave-one-out and test scores, and their weights."
slides.demonstrate(
    explore.committee(preset="lucky-winner"),
    "Could the error bars have warned you? Show “Mixing insures against a bad winner” and “More data vote the line out”.",
)

# %% [markdown] slideshow={"slide_type": "skip"}
# **Notes (5 min).** The winner here is a straight line, and the other members' error bars all cross zero.
# Simple members carry a small sample, and flexible ones take over when the data allow.

# %% [markdown] name="standard-error" slideshow={"slide_type": "slide"}
# ## Is the difference real?
#
# Subtract two models' NLPDs **point by point**, to get $\Delta_t$. Then
#
# $$\text{gap} = \frac1T \sum_t \Delta_t \qquad \text{standard error} = \frac{\operatorname{sd}(\Delta)}{\sqrt{T}}$$
#
# - On the penguins, least squares ties with the committee.
# - Going without the bird's sex costs 0.1 nats, which is probably real.
#
# > Within two standard errors, call it a tie.

# %% [markdown] slideshow={"slide_type": "skip"}
# **Notes (4 min).** An odd bird is odd for both models, and that cancels in the difference. So never compare
# two separate error bars. The rule is rough: these birds were caught in pairs, and other folds give other
# fits, so the error tends to be too small. A tie does not show that two models are equal. A gap of 0.1 means
# a band that is about 10% wider.

# %% [markdown] name="pairs-report" slideshow={"slide_type": "slide"}
# ## In pairs: what is wrong with this report?
#
# "Our model leads least squares by 0.02 nats, with a standard error of 0.02. Its 95% band holds 95% of all
# the birds. So it is the better model, and is safe to use on any penguin."

# %% [markdown] slideshow={"slide_type": "fragment"}
# > The lead is a tie. Coverage overall can hide a bias in each group. And no band covers a species that the
# > table does not represent.

# %% [markdown] slideshow={"slide_type": "skip"}
# **Notes (6 min).** Give them four minutes to find three faults. For the second, lesson 14's model without
# the sex is calibrated overall, yet guesses too high for females and too low for males.

# %% [markdown] name="project" slideshow={"slide_type": "slide"}
# ## Your project
#
# Choose a table, and name somebody who needs its target predicted.
#
# 1. Look at it, and lock a test away.
# 2. Fit, and compare with rivals, with standard errors.
# 3. Check the calibration, by group too.
# 4. Say what the band means, and when not to use it.
#
# > One page and one notebook. An honest tie can earn full marks.

# %% [markdown] slideshow={"slide_type": "skip"}
# **Notes (3 min).** The brief and its rubric are at the end of lesson 14. Give the dates now. Nobody is
# marked on how low their NLPD is.

# %% [markdown] name="take-away" slideshow={"slide_type": "slide"}
# ## To take away
#
# - No method wins everywhere. Know what each assumes.
# - A guarantee on average says little about your own $x$.
# - A difference in score needs its standard error.
# - Say whom the band is for.

# %% [markdown] slideshow={"slide_type": "skip"}
# **Notes (2 min).** Go back to the first picture of the course. They can now give both ranges, say which part
# more data would shrink, and find out when not to believe them.

# %% [markdown] name="read-on" slideshow={"slide_type": "slide"}
# ## Read on
#
# Lessons 13 and 14, and their exercise sheets.
#
# The penguins were measured by Kristen Gorman and the Palmer Station research programme.
