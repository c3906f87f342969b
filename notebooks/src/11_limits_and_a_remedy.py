# %% [markdown]
# # 11. Limits, and a remedy
#
# **Where does V-EM fail, and what should you use on your own data?**
#
# About 45 minutes, in two parts: sections 1 to 3 find the limits, and the rest give the remedy. The symbols
# are on the [notation page](notation.ipynb).
#
# By the end you can
#
# - raise the paper's bound faster, by treating a network as a linear model;
# - show two ways in which V-EM fails, and name their cause;
# - give every weight a posterior, and say what that still gets wrong;
# - say which parts of `vem-full` are derived, and which were chosen by experiment.

# %%
from importlib.resources import files

import matplotlib.pyplot as plt
import numpy as np

import vemlib
from vemlib import baselines, datasets, explore, scores
from vemlib.explore import palette

explore.use_style()
quietly = {"workers": 1, "progress": False}

# %% tags=["figure"]
# Define `draw`, which draws this lesson's fits.


def draw(ax, fit, data, low, high, title, epistemic=False):
    grid = np.linspace(low, high, 300)
    prediction = fit.predict(grid)
    mean, reach = prediction.mean(), 2 * prediction.curve_std()
    ax.fill_between(grid, *prediction.interval(), alpha=0.22, lw=0, label="95% of new observations")
    if epistemic:
        ax.fill_between(
            grid, mean - reach, mean + reach, color=palette.ACCENT, alpha=0.4, lw=0, label="the curve ± 2 sd"
        )
    ax.plot(grid, mean, label="learnt mean")
    if isinstance(data, datasets.Synthetic):
        ax.plot(grid, data.truth(grid).mean(), "--", color=palette.TRUTH, linewidth=1.5, label="true curve")
    ax.plot(data.x, data.y, "o", color=palette.DATA, markersize=3, label="training data")
    ax.set(title=title, xlabel=data.x_names[0], ylabel=data.y_name, xlim=(low, high))


def legend_below(ax):
    ax.figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    plt.show()


# %% [markdown]
# ## 1. A faster way up the same bound
#
# To find V-EM's limits we must let it finish, and in lesson 9 its ELBO, the bound $L$, was still rising after 5,000
# iterations. The paper's M-step follows the gradient. In a long, narrow valley the gradient points across, so
# the steps zigzag. Newton's method knows the valley's shape, as it did for $Q(u)$ in lesson 8.
#
# Put all the weights of the mean network, from both layers, in one vector $\boldsymbol\theta$. Over a small
# step $\Delta$, the output at point $t$ is almost *linear* in them:
#
# $${\mu_t(\boldsymbol\theta + \Delta) \approx \mu_t + \mathbf{J}_t \cdot \Delta,} \qquad {\mathbf{J}_t = \frac{\partial \mu_t}{\partial \boldsymbol\theta} .}$$
#
# The gradient $\mathbf{J}_t$ says how the output responds to each weight, and the matrix of all the
# $\mathbf{J}_t$ is the **Jacobian**. This is a linear model, as in lesson 1: $\Delta$ holds its coefficients,
# $\mathbf{J}_t$ replaces the powers of $x_t$, and its targets are the present residuals
# $\varepsilon_t = y_t - \mu_t$. Ridge regression solves it, with lesson 8's precision $\omega_t$ for each point:
#
# $${\Delta = (G + \nu I)^{-1} \sum_t \omega_t \varepsilon_t \mathbf{J}_t,} \qquad {G = \sum_t \omega_t \mathbf{J}_t \mathbf{J}_t^\top .}$$
#
# This is a **Gauss–Newton** step. The **damping** $\nu$ is a ridge penalty on the step, which keeps it
# short enough for the straight line to hold. Raising $\nu$ when a step fails, and lowering it when one
# succeeds, is called the *Levenberg–Marquardt* method.
#
# <details><summary>The algebra, and the entries of J</summary>
#
# After the step, the residual is about $\varepsilon_t - \mathbf{J}_t \cdot \Delta$. So we minimise
#
# $$\tfrac12 \sum_t \omega_t (\varepsilon_t - \mathbf{J}_t \cdot \Delta)^2 + \tfrac{\nu}{2} \lVert \Delta \rVert^2 .$$
#
# Its gradient is $-\sum_t \omega_t (\varepsilon_t - \mathbf{J}_t \cdot \Delta) \mathbf{J}_t + \nu \Delta$. As
# $(\mathbf{J}_t \cdot \Delta) \mathbf{J}_t = \mathbf{J}_t \mathbf{J}_t^\top \Delta$, that is
# $(G + \nu I) \Delta - \sum_t \omega_t \varepsilon_t \mathbf{J}_t$. Set it to zero.
#
# Newton's method proper would use the Hessian of $\tfrac12 \sum_t \omega_t \varepsilon_t^2$, which is
#
# $$G - \sum_t \omega_t \varepsilon_t \nabla^2 \mu_t .$$
#
# Gauss–Newton drops the second term. It is small when the residuals are small or cancel, and without it the
# matrix has no negative eigenvalue, so the step points downhill.
#
# With $\mu_t = \sum_i a_i f_{it} + b$, $f_{it} = \tanh(C_i x_t + d_i)$ and $\tanh' = 1 - \tanh^2$, the entries of
# $\mathbf{J}_t$ are
#
# $${\frac{\partial \mu_t}{\partial C_i} = a_i (1 - f_{it}^2) \, x_t,} \qquad {\frac{\partial \mu_t}{\partial d_i} = a_i (1 - f_{it}^2),}$$
#
# $${\frac{\partial \mu_t}{\partial a_i} = f_{it},} \qquad {\frac{\partial \mu_t}{\partial b} = 1 .}$$
#
# </details>
#
# In `vemlib`, `net.first` holds the $C_i$ and $d_i$, `net.output` holds $\mathbf{a}$, and `net(X)` gives the
# $\mu_t$.


# %%
def jacobian(net, X):
    """A row for each weight, a column for each point. As in lesson 8, X has a row of ones."""
    f = np.tanh(net.first @ X)
    by_first_layer = (net.output[:-1, None] * (1 - f**2))[:, None] * X  # the chain rule
    return np.vstack([*by_first_layer, f, np.ones(X.shape[1])])


def newton_step(net, X, y, omega, damping):
    J = jacobian(net, X)
    G = (J * omega) @ J.T
    return np.linalg.solve(G + damping * np.eye(len(G)), J @ (omega * (y - net(X))))


# %% [markdown]
# The method `"vem-newton"` takes such steps for both networks. Its model and its bound are the paper's.
#
# <details><summary>Reading <code>vemlib/methods/newton.py</code></summary>
#
# One pass of the loop in `run` is one iteration.
#
# 1. `solve_output_layer` finds the means of the mean network's output weights all at once, by the linear
#    solve of lesson 4.
# 2. `step` is our step, for the whole of the bound. So it adds the gradient and the curvature of the prior
#    and of the weight variance $\mathbf{s} \cdot \mathbf{f}_t^2$ (`variance_term`).
# 3. `log_precision.solve` is Eq. (3), unchanged.
# 4. In the paper, the noise network chases the $m_t$, which are tied to the noise network, so each waits for
#    the other. Here the network steps with $\delta_t = m_t - g_t$ held fixed, and carries $Q(u)$ along. Put
#    $m_t = g_t + \delta_t$ into $L$. Then $D_t$ no longer holds $g_t$, and the terms of $-L$ that do are
#    $E_t e^{g_t + \delta_t + v_t/2} - \kappa g_t$, which is `noise_error`. Their first derivative is
#    $E_t \omega_t - \kappa$, and their second is $E_t \omega_t$. At the best level of noise the first averages 0,
#    so the second averages $\kappa$, which takes the place of $\omega_t$ in $G$.
# 5. $\tau$ and $Q(u)$ wait for each other too. The paper's update stands still when
#    $\tau (\sum_t D_t + 2 \cdot 10^{-4}) = T + 2$, where $D_t$ is $\delta_t^2$ plus two variances. Those
#    variances are nearly $1/\tau$, so most of each side cancels, and the update creeps. `jump_tau` moves them to
#    the right-hand side before it solves for $\tau$. If $L$ falls, it takes the paper's update.
#
# </details>
#
# **Guess first.** How many of its iterations match the paper's 5,000?

# %%
train = datasets.williams(256, seed=0)
slow = list(vemlib.learn(train.x, train.y, "vem"))
fast = list(vemlib.learn(train.x, train.y, "vem-newton", iterations=100))
passed = next(fit.iteration for fit in fast if fit.objective > slow[-1].objective)
print(f"vem-newton passes the bound of 5,000 vem iterations at iteration {passed}")

# %% tags=["figure"] alt="The bound against the iteration, on a logarithmic axis. Within a few iterations vem-newton passes the level that vem reaches after 5,000, and it goes on well above it."
# Draw the figure.
steps = np.unique(np.geomspace(1, 5000, 80).round().astype(int))
fig, ax = plt.subplots(figsize=(8, 3.1))
ax.semilogx(steps, [slow[i].objective for i in steps], label="vem")
ax.semilogx(
    range(1, 101), [fit.objective for fit in fast[1:]], ":", color=palette.OTHER, lw=2.5, label="vem-newton"
)
ax.axhline(slow[-1].objective, color=palette.MUTED, linewidth=1, label="where vem ends")
ax.set(xlabel="iteration", ylabel="ELBO (nats)")
ax.xaxis.set_major_formatter("{x:,g}")
ax.legend(loc="lower right")
plt.show()

# %% [markdown]
# A handful, though each takes more work. And it climbs on, so on these data 5,000 of the paper's iterations
# stop far short of the top.
#
# ## 2. What lies at the top
#
# **Guess first.** We let `vem-newton` climb for 100 iterations on ten samples of 24 points. The bound never
# falls. What does the test NLPD do?

# %%
test = datasets.williams(1000, seed=100)


def excess(fit):
    return scores.nlpd(fit.predict(test.x), test.y) - scores.nlpd(test.truth(test.x), test.y)


samples = [datasets.williams(24, seed) for seed in range(10)]
runs = [list(vemlib.learn(few.x, few.y, "vem-newton", iterations=100)) for few in samples]
marks = [1, 2, 3, 5, 10, 20, 50, 100]
excesses = np.array([[excess(run[i]) for i in marks] for run in runs])

# %% tags=["figure"] alt="Left: the excess test NLPD of ten runs by iteration. Their median is lowest after a few iterations and then climbs severalfold. Right: one of the runs after 100 iterations, with a band that is far too thin in some places and absurdly wide in others."
# Draw the figure.
typical = np.argsort(excesses[:, -1])[5]
fig, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8))
left.loglog(marks, excesses.T, color=palette.MUTED, linewidth=1)[0].set_label("one sample")
left.loglog(marks, np.median(excesses, axis=0), color=palette.TEST, linewidth=3, label="median")
left.set(title="The bound rises all the way", xlabel="iteration of vem-newton", ylabel="excess test NLPD")
left.xaxis.set_major_formatter("{x:g}")
left.set_yticks([0.2, 0.5, 1, 2, 5, 10], ["0.2", "0.5", "1", "2", "5", "10"])
left.minorticks_off()
left.legend()
draw(right, runs[typical][-1], samples[typical], 0, np.pi, "A middling run, at the end")
right.set_ylim(-3, 3)
legend_below(right)

# %% [markdown]
# It falls, and then climbs. The first layers have no prior, and in time they bend themselves around the sample.
# On the right, steep units pinch the band where a few points happen to line up, and blow it open around the
# others. None of these runs has collapsed, so `collapsed` gives no warning. Only new points do:

# %%
covered = [scores.coverage(run[-1].predict(test.x), test.y) for run in runs]
print(f"{sum(run[-1].collapsed for run in runs)} of {len(runs)} runs have collapsed")
print(f"their 95% bands hold from {min(covered):.0%} to {max(covered):.0%} of new points")

# %% [markdown]
# Nor is the collapse ruled out. Recall lesson 8's count. Each of $k$ points that are pinned at the precision
# $\omega$ earns $\tfrac12 \log \omega$. To keep the weight variance below $1/\omega$, each of the $H + 1$ output
# weights pays as much. The first layer does the pinning, and pays nothing. Once it can pin more than $H + 1$
# points, $L$ can rise without limit. Here are 12 points and 8 units:

# %%
dozen = datasets.williams(12, seed=0)
*_, ended = vemlib.learn(dozen.x, dozen.y, "vem-newton", mean_units=8, iterations=1000)
pinned = np.sum(ended.state.precision > 1e8)
print(f"collapsed: {ended.collapsed}, at iteration {ended.iteration}, with k = {pinned} and H + 1 = 9")

# %% [markdown]
# Not every sample ends so, because the climb may halt on a local peak first. But **V-EM only delays
# overfitting, and raises the price of a collapse.** The paper's slow M-step acts as early stopping, and much of
# the method's success on small samples is owed to that.
#
# ## 3. Where there are no data
#
# Back to the paper's own algorithm. We take three samples of lesson 1's `sine`, remove the middle, and look
# beyond both ends.
#
# **Guess first.** Where will the band be widest?

# %%
sines = [datasets.sine(100, seed) for seed in range(3)]
with_gaps = [data.take(np.abs(data.x - 0.5) > 0.2) for data in sines]
paper_fits = [vemlib.fit(data.x, data.y, "vem", iterations=2000, **quietly) for data in with_gaps]

# %% tags=["figure"] alt="V-EM on three samples of sine data with a gap in the middle. Where there are no data its band is wide in some places and very narrow in others, with no pattern, and the true curve often leaves it."
# Draw the figure.


def draw_three(fits, epistemic):
    fig, axes = plt.subplots(1, 3, figsize=(10, 3.6), sharey=True)
    for number, (ax, fit, data) in enumerate(zip(axes, fits, with_gaps, strict=True), 1):
        draw(ax, fit, data, -0.3, 1.3, f"{fit.method}, sample {number}", epistemic)
        ax.set_ylim(-3, 3)
        ax.label_outer()
    legend_below(ax)


draw_three(paper_fits, epistemic=False)

# %% [markdown]
# Wherever the noise network happens to put it. The paper predicts with one curve, so its band shows only the
# noise. Having no data is no reason for it to widen. It may do so by luck, or it may narrow, and beyond the
# ends the true curve often leaves it. The noise is the **aleatoric** uncertainty. The **epistemic**
# uncertainty, about the curve itself, is missing: **V-EM does not know what it has not seen.**
#
# ## 4. A posterior for every weight
#
# Both failures come from treating weights as *known*: the first layers while learning, and all of them when
# predicting. The method `"vem-full"` keeps the paper's two networks and its $Q(u)$. It adds three ideas, and
# then a dozen safeguards, which we list afterwards.
#
# ### One Gaussian over all of a network's weights
#
# Give every weight a Gaussian prior, with its precision on the diagonal of a matrix $A$, and climb to the
# posterior's peak $\bar{\boldsymbol\theta}$. Near it the network is a linear model, and lesson 4 gave the
# posterior of any linear model: precisions add. The data's share was $\Phi^\top\Phi / \sigma^2$, and is now $G$.
# With $\mathbf{J}_t$ in place of $\boldsymbol\phi$,
#
# $${\Sigma = (G + A)^{-1},} \qquad {\operatorname{Var} \mu_t = \mathbf{J}_t^\top \Sigma \mathbf{J}_t .}$$
#
# This is the **Laplace approximation**, in its linearised form. The variance replaces
# $\mathbf{s} \cdot \mathbf{f}_t^2$ in the expected squared error, so now the first layer pays for pinning a point
# too. It is also added to the variance of the prediction. The noise network gets the same treatment.
#
# <details><summary>From the peak to Σ, and from Σ to the band</summary>
#
# Write $\boldsymbol\theta = \bar{\boldsymbol\theta} + \Delta$, and hold the $\omega_t$ fixed. With the linearised
# network, minus the log posterior is, up to a constant,
#
# $${\tfrac12 \sum_t \omega_t (\varepsilon_t - \mathbf{J}_t \cdot \Delta)^2} + {\tfrac12 (\bar{\boldsymbol\theta} + \Delta)^\top A (\bar{\boldsymbol\theta} + \Delta) .}$$
#
# Multiply out. The terms that are linear in $\Delta$ are the gradient, which is 0 at a peak. Those that are
# quadratic add up to $\tfrac12 \Delta^\top (G + A) \Delta$. That is the exponent of a Gaussian with the
# covariance $(G + A)^{-1}$.
#
# The curve departs from its mean by $\mathbf{J}_t \cdot \Delta$. So its variance is
#
# $${\langle (\mathbf{J}_t \cdot \Delta)^2 \rangle} = {\mathbf{J}_t^\top \langle \Delta \Delta^\top \rangle \mathbf{J}_t} = {\mathbf{J}_t^\top \Sigma \mathbf{J}_t ,}$$
#
# and lesson 7's rule for squares gives
# $E_t = \tfrac12 (\varepsilon_t^2 + \mathbf{J}_t^\top \Sigma \mathbf{J}_t)$. If only the output weights are
# uncertain, and they are independent, then $\mathbf{J}_t = \mathbf{f}_t$ and $\Sigma$ is diagonal. That is the
# paper's $\mathbf{s} \cdot \mathbf{f}_t^2$ again.
#
# </details>

# %%
gapped = with_gaps[2]
snapshots = list(vemlib.learn(gapped.x, gapped.y, "vem-full"))
one_run = snapshots[-1]
net, omega = one_run.state.mean, one_run.state.precision  # the mean network, and the ω_t
J = jacobian(net, one_run.data.x)
Sigma = np.linalg.inv((J * omega) @ J.T + np.diag(net.prior))  # net.prior is the diagonal of A

places = [0.2, 0.5, 1.2]  # among the data, in the gap, beyond the data
J_new = jacobian(net, one_run.data.standard_inputs(places))
curve_sd = gapped.y.std() * np.sqrt(np.sum(J_new * (Sigma @ J_new), axis=0))  # in the units of y
print("sd of the curve:", curve_sd.round(3), " vemlib's:", one_run.predict(places).curve_std().round(3))

# %% [markdown]
# The curve's sd is small among the data, and several times larger in the gap and beyond.
#
# ### Priors that are learnt
#
# How tight should the priors be? First compare a weight's posterior variance,
# $\Sigma_{ii}$, with its prior variance, $1/A_{ii}$:
#
# $$\gamma_i = 1 - A_{ii} \Sigma_{ii} .$$
#
# If the data say nothing about the weight, the two are equal and $\gamma_i = 0$. If the data pin it down,
# $\gamma_i = 1$. The sum of the $\gamma_i$ is lesson 2's effective number of parameters.
#
# Now let a group of weights, such as the output weights, share one prior precision. In lesson 7 a precision
# came out as a count over a sum of squares. *MacKay's update* is the same, but counts only the weights that
# the data determine:
#
# $$\text{new precision} = \frac{\sum_i \gamma_i}{\sum_i \bar\theta_i^2} .$$
#
# This is ridge that chooses its own penalty, with no validation data. Each input's slopes form a group, so the
# prior of a useless input can tighten until it is switched off: **automatic relevance determination** (ARD).
# The hidden biases form another group, and the output weights a third.
#
# <details><summary>Where MacKay's update comes from</summary>
#
# Let the group have $n$ weights, and write $A$ for their one prior precision. In the ELBO, $A$ appears only in
# the expected log prior, where each weight gives
# $\tfrac12 \log A - \tfrac{A}{2} \langle \theta_i^2 \rangle$. By the rule for squares, their sum is
#
# $$\tfrac{n}{2} \log A - \tfrac{A}{2} \sum_i (\bar\theta_i^2 + \Sigma_{ii}) .$$
#
# Set its derivative to zero, and multiply by $2A$:
#
# $${A \sum_i \bar\theta_i^2} = {n - A \sum_i \Sigma_{ii}} = {\sum_i \gamma_i .}$$
#
# The $\gamma_i$ depend on $A$ too, so we compute them with the old value, solve for the new one, and
# repeat.
#
# </details>

# %%
gamma = 1 - net.prior * np.diag(Sigma)
print(f"the data determine about {gamma.sum():.0f} of the {len(gamma)} weights")

# %% [markdown]
# ### Restarts that are mixed
#
# One Gaussian describes one peak of the posterior. So we make four restarts, and average their densities
# instead of choosing one. This is an **ensemble**. Where its members disagree, the band widens.
#
# ### And the safeguards
#
# The three ideas do not make a dependable method on their own. `vem-full` also differs from the paper in all the
# ways below. Their numbers were **chosen by experiment**, and are not derived from a bound.
# So its scores are not evidence for the three ideas alone. Lesson 12 tests the first in isolation.
#
# | Part | What it does | Why |
# |---|---|---|
# | Sizes | chooses $H$ and $K$ from the size of the table | the priors switch spare units off, so ample is enough |
# | Warm-up | fits the mean first, with small fixed noise | otherwise misfit passes for noise |
# | Steps | takes section 1's steps, with two corrections for the mean | they follow curved valleys |
# | Output prior | tightens it beyond MacKay's update | the plain rule fits noise when inputs are many |
# | Noise priors | tightens them too, from 100 points on | the plain rule lets in spurious wiggles |
# | Noise posterior | scales its $G$ down | the data see $g_t$ only through $u_t$, and the curve uses up some of them |
# | Rounding | puts a floor under $E_t$ | tied targets would collapse the noise |
# | Limits | treats a pile at the least or greatest target as censored | it would pass for a region without noise |
# | Outliers | caps $E_t$, and fades a wild point's $\omega_t$ | one point would widen the band and drag the curve |
# | $\tau$ | gives it a prior with a lower mean, and a floor | a huge $\tau$ forgives no outlier, and ties drive it too low |
# | Stopping | ends when the fit stops changing | no validation data are needed |
# | Prediction | caps the variance of $g$ | far from the data, a linearised network's has no limit |
#
# <details><summary>Reading <code>vemlib/methods/vem_full/</code></summary>
#
# `laplace.posterior` computes $\Sigma$, and keeps a triangular square root of it, which is cheaper than the
# inverse. `Prior.reestimate` is MacKay's update, with both tightenings. In `algorithm.py`, an `Optimiser` holds one
# network with its prior, and `take_step` is section 1's step with that prior added. The loop in `run` is still an E-step
# and an M-step. `compute_working_targets` deals with rounding, limits and outliers. `settings.py` gives each
# number with its reason.
#
# `compute_noise_information` is the scale of the noise network's $G$. A point measures $u_t$ with a variance of about
# $1/\kappa$, and $u_t$ scatters about $g_t$ with the variance $1/\tau$. The two add, so the point counts with
# $\kappa \tau / (\kappa + \tau)$. First, $\kappa$ is reduced by the share of each point that the curve has used.
#
# </details>
#
# **A fit's `objective` is not the log evidence.** For `vem` and `vem-newton` it is the ELBO, which lies below
# $\log p(Y \mid \text{first layers})$ by an unknown gap. Those layers were fitted to the same $Y$ and not averaged
# out, so even that quantity flatters a large network. For `vem-full` it is the ELBO's formula with the linearised
# variances and the safeguards in it. That is **not a bound** on anything, and it can fall from one iteration to
# the next. Do not choose a method or a size by it. Use held-out points.
#
# ### Does it mend both failures?
#
# First, section 2's ten samples of 24 points. The rivals are the paper's algorithm cut short, and maximum
# likelihood stopped early, which must set aside a quarter of the points to know when to stop.

# %%
repaired = [excess(vemlib.fit(few.x, few.y, "vem-full", **quietly)) for few in samples]
stopped = [excess(vemlib.fit(few.x, few.y, "vem", iterations=1000, **quietly)) for few in samples]
rivals = [baselines.early_stopped(few.x[6:], few.y[6:], (few.x[:6], few.y[:6]), **quietly) for few in samples]

table = {
    "vem-newton, 100 iterations": excesses[:, -1],
    "vem-full": repaired,
    "vem, 1,000 iterations": stopped,
    "ml, stopped early": [excess(fit) for fit in rivals],
}
for name, values in table.items():
    print(f"{name:>26}: excess NLPD on 24 points has median {np.median(values):.2f}, worst {max(values):.2f}")
differences = np.subtract(repaired, stopped)
standard_error = differences.std(ddof=1) / np.sqrt(len(differences))
print(
    f"vem-full less vem, sample by sample: {differences.mean():.2f} ± {standard_error:.2f} (standard error)"
)

# %% [markdown]
# `vem-full` runs until it settles, and the disaster has gone. Maximum likelihood is unsafe here even when it is
# stopped early, as six points are too few to stop by. The paper's algorithm, cut short, has the best median,
# but its mean lead over `vem-full` is within two standard errors. Ten samples cannot rank those two. What
# `vem-full` adds
# is that nobody had to guess when to stop. Now for the gaps:

# %%
full_fits = [vemlib.fit(data.x, data.y, "vem-full", **quietly) for data in with_gaps]

# %% tags=["figure"] alt="vem-full on the same three samples. An inner band for the curve is thin among the points and swells in the gap and beyond both ends. The band for new observations swells with it, and holds nearly all of the true curve."
# Draw the figure.
draw_three(full_fits, epistemic=True)

# %% [markdown]
# The two bands of lesson 4 are back, and they swell where the data end. The inner one is the epistemic
# uncertainty, a prediction's `curve_std()`, which more data would shrink. The outer one adds the aleatoric,
# `noise_std()`, which would stay.
#
# ## 5. Explore

# %% alt="Explorer. vem, vem-newton and vem-full side by side on sine data with a gap. In the gap the true curve leaves the band of vem, while vem-full's band for the curve swells. Below are the ELBO and the test NLPD by iteration."
explore.remedy(preset="gap")

# %% [markdown]
# **Try this**
#
# 1. Close the gap, and open it slowly. Then draw a few new samples. Which band responds to the gap most
#    reliably?
# 2. Close the gap, and look 30% beyond the data. Which bands still hold the true curve?
# 3. Choose "The bound, raised too well". Which method has the higher bound, and which the worst test NLPD?
#    Does `vem-full` beat `vem` here? Has any of them collapsed?
#
# <details><summary>What you should see</summary>
#
# 1. That of `vem-full`, whose inner band swells with the gap. The other two widen or narrow by chance.
# 2. The band of `vem-full` flares out, and holds most of the curve. The other two often lose it, and their
#    test NLPDs are far worse.
# 3. `vem-newton`, both times. (`vem-full` has no bound to draw.) And no: on this sample `vem` is a little
#    better. None has collapsed, but the sentence under the picture says that `vem-newton` is far off.
#
# </details>
#
# ## 6. Four hard cases
#
# **Guess first.** Wherever there are no data, a Bayesian band widens enough to be safe. True or false?


# %% tags=["figure"]
# Make four awkward data sets, and fit them.
def bump(x):
    return x - 0.5 + 1.8 * np.exp(-(((x - 0.5) / 0.08) ** 2)), np.full_like(x, 0.2)


def line(x):
    return x - 0.5, np.full_like(x, 0.2)


rng = np.random.default_rng(0)
x = rng.random(200)
hidden = datasets.Synthetic(gapped.x, rng.normal(*bump(gapped.x)), law=bump, x_range=(0, 1))
rising = datasets.Synthetic(x, rng.normal(*line(x)), law=line, x_range=(0, 1))
branches = datasets.Dataset(x, rng.choice([-2, 2], 200) * x + rng.normal(0, 0.1, 200))
hard = [hidden, rising, samples[0], branches]
hard_fits = [vemlib.fit(data.x, data.y, "vem-full", **quietly) for data in hard]

# %% tags=["figure"] alt="Four failures of vem-full. A: the band for the curve hardly grows in a gap, and the band misses a bump hidden there. B: far beyond the data the band stops growing, while the true line goes on rising out of it. C: on 24 points the curve is too smooth and misses the true bends. D: for data in two branches the mean runs through the empty space between them."
# Draw the figure.
titles = ["A. A surprise in a gap", "B. Far from the data", "C. Very few points", "D. Two answers for one x"]
views = [(0, 1), (-0.2, 5), (0, np.pi), (0, 1)]
fig, axes = plt.subplots(2, 2, figsize=(10, 6))
for ax, fit, data, view, title in zip(axes.flat, hard_fits, hard, views, titles, strict=True):
    draw(ax, fit, data, *view, title, epistemic=True)
    ax.set_ylim(-3, 3)
legend_below(axes[0, 0])

# %% [markdown]
# False. **A band shows only the uncertainty that its model can express.**
#
# - **A.** The points look straight, so the learnt prior says that curves are straight, and the band for
#   the curve hardly grows in the gap. Nothing in the data hints at the bump.
# - **B.** Far away every tanh is flat, so the curve and its band level off. This network does not even
#   continue a straight line.
# - **C.** On very few points it plays safe, and calls real bends noise.
# - **D.** The likelihood has one peak. It puts that peak where no point ever falls.
#
# So look at every fit, and score it on points that it has not seen.

# %% tags=["claim"]
# Check what the text claims.
from vemlib import gauss_newton

X, y = one_run.data.x, one_run.data.y
nudges = 1e-6 * np.eye(len(J))
assert np.allclose(
    [(net.with_weights(net.weights + nudge)(X) - net(X)) / 1e-6 for nudge in nudges], J, atol=1e-4
)
system = gauss_newton.linearise(net, X, omega * (net(X) - y), omega)
moved, damping = gauss_newton.levenberg_marquardt(
    net, gauss_newton.squared_error(X, y, omega), *system, np.zeros(len(J)), 100
)
assert damping < 100 and np.allclose(moved.weights, net.weights + newton_step(net, X, y, omega, 100))
assert passed <= 20 and fast[-1].objective > slow[-1].objective + 10

assert all(np.diff([run[i].objective for i in marks]).min() > -1e-6 and not run[-1].collapsed for run in runs)
assert np.median(covered) < 0.8 and ended.collapsed and pinned > 9
assert np.diff([fit.objective for fit in snapshots[8:]]).min() < -0.1
medians = np.median(excesses, axis=0)
assert medians.min() < medians[0] and medians[-1] > 2 * medians.min()
assert np.median(repaired) < medians[-1] / 2 and max(repaired) < excesses[:, -1].max() / 2

away = np.r_[np.linspace(-0.3, 0, 30), np.linspace(0.3, 0.7, 40), np.linspace(1, 1.3, 30)]
truth = gapped.truth(away).mean()
inside = [
    np.mean([scores.coverage(fit.predict(away), truth) for fit in fits]) for fits in (paper_fits, full_fits)
]
assert inside[0] < 0.9 < inside[1] and not paper_fits[0].predict(away).curve_std().any()
assert (
    np.allclose(curve_sd, one_run.predict(places).curve_std(), rtol=1e-3)
    and curve_sd[1:].min() > 2 * curve_sd[0]
)
assert (
    np.allclose(gamma, net.determined(), atol=1e-5)
    and gamma.sum() < len(gamma) / 3
    and len(full_fits[0].states) == 4
)

crossing = hard_fits[0].predict([0.2, 0.5])
assert crossing.curve_std()[1] < 0.35 and crossing.interval()[1][1] < 1.2 < hidden.truth([0.5]).mean()
far = hard_fits[1].predict([40, 400])
assert (
    far.std()[1] < 1.5 * far.std()[0] and hard_fits[1].predict([5]).interval()[1] < rising.truth([5]).mean()
)
assert np.median(stopped) < np.median(repaired)
assert abs(differences.mean()) < 2 * standard_error and max(table["ml, stopped early"]) > 3 * max(repaired)
fork = hard_fits[3].predict([0.8])
assert fork.pdf(0) > fork.pdf(1.6)

# %% [markdown]
# ## 7. Your own file
#
# Put the path of your own CSV file or workbook below, and name its target. With no method named, `vemlib.fit`
# runs the algorithm of `vem-full` on several models, and mixes them: a *committee*.

# %% alt="The default fit to the motorcycle data. Left: the band is thin for the first 12 milliseconds, follows the dive and the rebound, and is widest after 30 milliseconds. Right: its calibration histogram is roughly level."
mine = datasets.read_frame(files("vemlib.datasets") / "data" / "mcycle.csv")  # or "my_table.csv"
fit = vemlib.fit(mine, "accel")
print(fit.summary())
figure = fit.plot()

# %% [markdown]
# Two questions remain before you rely on such a band. [Lesson 12](12_the_exact_posterior.ipynb) asks how close
# the Laplace approximation comes to the exact posterior. [Lesson 14](14_a_project.ipynb) opens the committee,
# and takes a raw table all the way to a checked report.
#
# ## Recap
#
# - A network is nearly linear in its weights over a small step. That gives both a fast step and a posterior.
# - Raised far enough, the paper's ELBO overfits, and can collapse, because the first layers pay nothing.
# - The paper's band is only aleatoric. `vem-full` adds the Laplace approximation, learnt priors, an ensemble,
#   and many safeguards.
# - `objective` is not the log evidence, and a fit can be far off while `collapsed` is false.
# - No band covers what its model cannot express. Held-out data have the last word.
#
# ## Test yourself
#
# <details><summary>1. What does the step Δ become when the damping is huge?</summary>
#
# $G$ is then negligible, and $\Delta$ is the downhill gradient divided by $\nu$: a short step of the
# paper's kind. That is why enough damping always finds an improvement, unless we are at the bottom already.
#
# </details>
#
# <details><summary>2. Why is the curve's variance small among the data, and often large in a gap?</summary>
#
# $G$ is built from the training points' $\mathbf{J}_t$, so $\Sigma$ is small along those directions. A unit
# that bends inside the gap can shift without changing the curve at any training point. Only the prior limits
# that direction, and a new point in the gap feels all of it.
#
# </details>
#
# <details><summary>3. At one input, noise_std is 1.0 and curve_std is 0.1. At another they are 0.1 and 1.0. Where should you measure next?</summary>
#
# At the second. The two bands are equally wide, but only the epistemic part shrinks with more data.
#
# </details>
#
# <details><summary>4. Would ten times as many points repair panel D?</summary>
#
# No. They would only make the model surer of the same wrong shape. It needs a likelihood with two peaks, such
# as a mixture of Gaussians with two means.
#
# </details>
#
# ## Further reading
#
# - MacKay, "A practical Bayesian framework for backpropagation networks", *Neural Computation*, 1992. The
#   Laplace approximation for networks, with $\gamma$ and the update of the priors.
# - Foresee and Hagan, "Gauss-Newton approximation to Bayesian learning", International Conference on Neural
#   Networks, 1997. MacKay's update inside Levenberg–Marquardt, much as `vem-full` has it.
# - Immer, Korzepa and Bauer, "Improving predictions of Bayesian neural nets via local linearization", AISTATS,
#   2021. Why a posterior built from $G$ should predict with the linearised network.
# - Daxberger, Kristiadi, Immer, Eschenhagen, Bauer and Hennig, "Laplace redux: effortless Bayesian deep
#   learning", NeurIPS, 2021. What to do when $\Sigma$ is too large to store.
#
# Previous: [10. Real data](10_real_data.ipynb) · Practise:
# [exercise sheet 11](exercises/11_limits_and_a_remedy.ipynb) · Next:
# [12. How good is the approximation?](12_the_exact_posterior.ipynb)
