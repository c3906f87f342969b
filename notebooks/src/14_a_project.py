# %% [markdown]
# # 14. A project
#
# **Somebody hands you a table and a question. What can you honestly tell them, on one page?**
#
# About 55 minutes, in two parts. The symbols are on the [notation page](notation.ipynb).
#
# By the end you can
#
# - fit a table with categories and gaps, and explain what the default committee does with it;
# - get leave-one-out predictions from one fit, and mix models by stacking;
# - tell a real difference in score from luck;
# - check calibration by group, and say in plain words what a band means.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import Markdown
from scipy import special, stats

import vemlib
from vemlib import baselines, datasets, explore, polynomial, scores
from vemlib.explore import palette
from vemlib.methods.committee import stacking

explore.use_style()
quietly = {"workers": 1, "progress": False}  # these fits are too short to need more cores or a progress bar

# %% [markdown]
# ## Part I. From a table to a fit
#
# ## 1. Look
#
# From 2007 to 2009, Kristen Gorman and the Palmer Station research programme measured 344 adult penguins in
# Antarctica. Suppose that next season's team has calipers and a ruler, but no scales. **How well can they
# tell a bird's mass?**

# %%
raw = datasets.penguins()  # for a file of your own: datasets.read_frame("name.csv")
print("missing:", {name: count for name, count in raw.isna().sum().items() if count})
raw.head()

# %% [markdown]
# Make three decisions before any fit, and write them down.
#
# 1. **Which rows?** Two birds were never weighed. They have no target, so they go. Birds of unknown sex stay:
#    the team will meet such birds too.
# 2. **Which columns?** Only those that will be known when the prediction is needed. The year goes, because
#    next season's is one that we have never seen.
# 3. **Which test?** One that resembles the use. We want to predict a new season, so we lock away 2009, and
#    open it once, when every choice has been made.

# %%
weighed = raw.dropna(subset="body_mass_g")
table, locked = weighed[weighed.year < 2009], weighed[weighed.year == 2009]
x, y = table.drop(columns=["year", "body_mass_g"]), table.body_mass_g
print(f"{len(table)} birds to learn from, and {len(locked)} locked away")

# %% tags=["figure"] alt="Body mass against flipper length and against bill depth, by species. Mass rises with flipper length. Against bill depth there are two clouds: heavy Gentoos with shallow bills, and the lighter species with deep bills. Within each cloud mass rises with depth."
# Draw the figure.
fig, axes = plt.subplots(1, 2, figsize=(10, 3.8), sharey=True)
looks = zip(table.groupby("species"), "o^s", (palette.FIT, palette.ACCENT, palette.OTHER), strict=True)
for (species, birds), marker, colour in looks:
    for ax, column in zip(axes, ("flipper_length_mm", "bill_depth_mm"), strict=True):
        ax.plot(birds[column], birds.body_mass_g, marker, color=colour, ms=5, alpha=0.7, label=species)
axes[0].set(xlabel="flipper length (mm)", ylabel="body mass (g)")
axes[1].set(xlabel="bill depth (mm)")
axes[0].legend()
plt.show()

# %% [markdown]
# No value looks like a typing error. But see the right panel. Over all the birds, a deeper bill goes with a
# *lighter* body. Within each species it goes with a *heavier* one. What an input says depends on what else
# the model knows.
#
# ## 2. Fit
#
# With no method named, `vemlib.fit` uses its default, the **committee**. It takes the table as it is. A
# category becomes inputs that are 0 or 1, and a prediction averages over the likely values of a missing cell.

# %%
fit = vemlib.fit(x, y, **quietly)
summary = fit.summary()
summary

# %% [markdown]
# Check first that each column was read as you meant it. A size such as "±200" is the typical change in the
# prediction when a bird is given another bird's value of that input. It describes the model, and shows no
# cause. The plot varies one input at a time, and holds the others still, even where that makes a bird
# that does not exist, such as a Gentoo with a short flipper.

# %% alt="One panel for each of the six inputs, with the band as that input alone changes, and a nearly level PIT histogram. Gentoos and males are heavier, mass rises along all three lengths, and the island makes little difference."
fit.plot()

# %% [markdown]
# ## 3. The members
#
# So far *we* have chosen each model. On a new table we do not know what suits, so the committee fits several
# **members**, each by lesson 11's `vem-full`. They differ in shape:
#
# | Shape | The mean | The noise |
# |---|---|---|
# | constant | ignores the inputs | constant |
# | line | linear in the inputs | constant |
# | additive | a sum of curves, one for each input | varies |
# | network | a line plus tanh units, so inputs can interact | varies |
#
# They also differ in **scale**: where it makes sense, they learn $\sqrt{y}$ and $\log y$ as well as $y$. A
# line on $\log y$ says that effects multiply, and that heavy birds vary more. Lesson 10's change of variable
# turns each prediction back into a density of $y$, so that all can be compared.
#
# ## 4. Leave one out, with no new fit
#
# To judge the members we need predictions of points that they have not seen. Refitting would take $T$ fits of
# each, but lesson 3's shortcut for the residual extends to a whole density. For lesson 4's Bayesian linear
# model, one is enough.
#
# The curve's value at $x_t$ has a Gaussian posterior, with the mean $\bar\mu_t$ and the variance
# $V_t = \boldsymbol\phi_t^\top \Sigma \boldsymbol\phi_t$. Write $\bar\mu_{-t}$ and $V_{-t}$ for the same
# without point $t$. That point is one more measurement of the value, with the precision $\omega_t$. When
# Gaussians multiply, their precisions add, and their means are averaged by precision:
#
# $${\frac{1}{V_t} = \frac{1}{V_{-t}} + \omega_t,} \qquad {\bar\mu_t = (1 - \ell_t) \, \bar\mu_{-t} + \ell_t \, y_t .}$$
#
# Here $\ell_t = \omega_t V_t$ is the point's **leverage**: its share, from 0 to 1, in its own prediction.
# Now run this backwards. Solve the first equation for $V_{-t}$, and subtract the second from $y_t$:
#
# $${V_{-t} = \frac{V_t}{1 - \ell_t},} \qquad {y_t - \bar\mu_{-t} = \frac{y_t - \bar\mu_t}{1 - \ell_t} .}$$
#
# A point that has pulled the curve towards itself has its residual enlarged by just that much. We try it
# on lesson 1's polynomials, against real refits.


# %%
def bell(residual, variance):
    return np.exp(-(residual**2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)


def member(train, test, degree, prior_std=100, noise_std=0.3):
    """A Bayesian polynomial's density at each training target when left out, and at each test target."""
    Phi, Phi_test = (np.vander(data.x, degree + 1, increasing=True) for data in (train, test))
    Sigma = np.linalg.inv(Phi.T @ Phi / noise_std**2 + np.eye(degree + 1) / prior_std**2)
    w = Sigma @ Phi.T @ train.y / noise_std**2
    V, V_test = (np.sum(rows @ Sigma * rows, axis=1) for rows in (Phi, Phi_test))
    leverage = V / noise_std**2
    left_out = bell((train.y - Phi @ w) / (1 - leverage), noise_std**2 + V / (1 - leverage))
    return left_out, bell(test.y - Phi_test @ w, noise_std**2 + V_test)


sine, new_sine = datasets.sine(10), datasets.sine(500, seed=1000)
refits = [polynomial.bayesian(np.delete(sine.x, t), np.delete(sine.y, t), 3, 100, 0.3) for t in range(10)]
refitted = np.concatenate([refits[t].predict([sine.x[t]]).pdf(sine.y[t]) for t in range(10)])
print("from one fit: ", member(sine, new_sine, 3)[0].round(3))
print("from ten fits:", refitted.round(3))

# %% [markdown]
# This is exact when the noise and the prior are given. For a network, the gradient $\mathbf{J}_t$ takes the
# place of $\boldsymbol\phi_t$, as in lesson 11, and it is an approximation. The members also *learn* their
# priors, from the left-out point too. That flatters the flexible members. As a rough correction, found by
# trial and not derived, `vemlib` lowers a member's total log score by one nat for each effective parameter.
#
# ## 5. Stacking
#
# Now member $j$ has a density $p_{jt}$ for each left-out target. We could keep the member with the best
# score, the *winner*. **Stacking** keeps a mixture, with the weights $\rho_j \ge 0$ that sum to 1 and
# maximise
#
# $$\sum_t \log \sum_j \rho_j \, p_{jt} .$$
#
# Lesson 7's EM solves this, if we pretend that each point came from one unknown member. The E-step shares
# point $t$ among the members, in proportion to $\rho_j \, p_{jt}$. The M-step makes each weight proportional
# to that member's total share. Leave `prior` at 0 for now.


# %%
def stack(densities, prior=0, iterations=60):
    """The weights, from densities with a row for each member and a column for each point."""
    rho = np.full(len(densities), 1 / len(densities))
    for _ in range(iterations):
        shares = rho[:, None] * densities / (rho @ densities)
        counts = shares.sum(axis=1) + prior
        rho = counts / counts.sum()
    return rho


# %% [markdown]
# **Guess first.** Here are three crude models of a flipper's length, each a single Gaussian. One is fitted to
# all the birds of 2007, one to its Gentoos, and one to the rest. We score and stack them on the birds of
# 2008. The first is by far the best. How much weight will it get?

# %%
early, late = table[table.year == 2007], table[table.year == 2008]
gentoo = early.species == "Gentoo"
flipper = early.flipper_length_mm
samples = {"all": flipper, "Gentoos": flipper[gentoo], "rest": flipper[~gentoo]}
crude = np.array([bell(late.flipper_length_mm - one.mean(), one.var()) for one in samples.values()])
rho = stack(crude, iterations=2000)
for name, density, weight in zip([*samples, "mixture"], [*crude, rho @ crude], [*rho, 1], strict=True):
    print(f"{name:8} NLPD {-np.log(density).mean():5.2f}   weight {weight:4.0%}")

# %% [markdown]
# The least of the three, and the mixture beats them all. Each poor model is good exactly where the other fails,
# and together they make a shape with two humps, which no member has.
# **A weight says what a member adds to the others**, not how good it is alone,
# nor how likely it is to be true.
#
# With few points the weights are noisy. So `vemlib` steadies them with a prior: four imaginary points, shared
# among the members by their total scores, with a small bonus for a line. That is all of it. Here are the
# penguins' weights, rebuilt:


# %%
def steady_stack(densities, is_line=0):
    merit = np.log(densities).sum(axis=1) / 10 + is_line
    return stack(densities, prior=4 * special.softmax(merit))


densities = np.array([one.densities for one in fit.data.committee.members])
is_line = np.array([shape == "line" for shape, _, _ in fit.members])
print("ours:    ", steady_stack(densities, is_line).round(2))
print("vemlib's:", stacking.weights(densities, is_line).round(2))

# %% [markdown]
# These are the weights in the summary, or very near them.
#
# ## 6. Mix, or pick the winner?
#
# Those crude models were made to suit stacking. Here is a harder trial, where one member is nearly right
# by itself: the polynomials of degree 0 to 9, on the sine.
#
# **Guess first.** On 300 samples of ten points, how often will the mixture beat the winner on new data? Which
# will be better on average?


# %%
def trial(size, seed):
    """The test NLPD of the winner, of the mixture, and of the member that is best in hindsight."""
    train = datasets.sine(size, seed)
    left_out, tested = zip(*(member(train, new_sine, degree) for degree in range(10)), strict=True)
    left_out, tested = np.array(left_out) + 1e-300, np.array(tested) + 1e-300  # no logarithm of 0
    alone = -np.log(tested).mean(axis=1)
    winner = np.log(left_out).sum(axis=1).argmax()
    return alone[winner], -np.log(steady_stack(left_out) @ tested).mean(), alone.min()


trials = {size: np.array([trial(size, seed) for seed in range(300)]).T for size in (10, 30)}
for size, (winner, mixture, best) in trials.items():
    print(
        f"T = {size}: the winner is the best member in {np.mean(winner == best):.0%} of the samples, "
        f"and loses to the mixture in {np.mean(mixture < winner):.0%}.\n"
        f"        Mixing gains {np.mean(winner - mixture):.3f} nats on average "
        f"(standard error {stats.sem(winner - mixture):.3f})."
    )

# %% tags=["figure"] alt="The mixture's test NLPD against the winner's, with a dot for each sample. With ten points most dots lie just above the diagonal, but a tail runs far to the right, where the winner is very poor and the mixture is not. With thirty points the dots huddle on the diagonal."
# Draw the figure.
fig, axes = plt.subplots(1, 2, figsize=(10, 3.6), sharex=True, sharey=True)
for ax, (size, (winner, mixture, _)) in zip(axes, trials.items(), strict=True):
    ax.axline((0, 0), slope=1, color=palette.MUTED, linewidth=1, label="equal; below it, mixing is better")
    ax.plot(winner, mixture, "o", color=palette.TEST, ms=4, alpha=0.5, label="one sample")
    ax.set(title=f"T = {size}", xlabel="the winner's test NLPD", ylim=(0, 2.5))
axes[0].set_ylabel("the mixture's test NLPD")
axes[1].legend(loc="lower right")
plt.show()

# %% [markdown]
# More often than not, the winner is *not* the best member: the best of ten noisy scores is partly luck. Even
# so, with ten points it beats the mixture in most samples. But it wins by a little, and now and then it is a
# disaster, so the mixture is clearly better on average. With thirty points, disasters are rare and the mixture's
# lead is tiny.
#
# **Mixing is insurance**, and its price has a limit. At every point the mixture's density is at least
# $\rho_j$ times member $j$'s, so its NLPD exceeds that member's by at most $-\log \rho_j$. Nothing limits what
# a wrong pick can cost.
#
# The explorer shows the real committee. Its members are listed by their leave-one-out scores, the winner
# first.

# %% alt="Explorer. A committee's band on 32 points, with each member's curve. Below are the members' leave-one-out and test scores, whose error bars mostly overlap the winner's, and their weights."
explore.committee(preset="mixing-insures")

# %% [markdown]
# **Try this**
#
# 1. Put all the weight on the winner. What becomes of the band? Could the error bars have warned you?
# 2. Go back to stacking, and raise $T$ to 128. What happens to the line?
# 3. Choose Goldberg's data with $T = 32$, and draw ten new samples. Keep a tally of what mixing gains.
# 4. Choose Engel's households. Which scales appear, and which shape gets the weight?
# 5. On Williams's data, do equal weights do much worse than stacking?
#
# <details><summary>What you should see</summary>
#
# 1. It becomes a straight strip, and the test NLPD rises. The other members' bars all cross zero, so these
#    points gave no good reason to prefer the line.
# 2. It drops out. Simple members carry a small sample, and flexible ones take over when the data allow.
# 3. Mostly a small loss, and once in a while a large gain.
# 4. Spending is positive and spans a wide range, so $\sqrt{y}$ and $\log y$ join in. Lines usually get most
#    of the weight.
# 5. Hardly, once stacking has dropped the hopeless members. *That* you mix matters more than exactly how.
#
# </details>
#
# ## Part II. From a fit to a report
#
# ## 7. Compare, with standard errors
#
# The committee chose its weights by its leave-one-out score, so that score cannot be its judge.
# `vemlib.compare` repeats the *whole* fit in each of five folds, beside least squares, a network with constant
# noise that is stopped early, and a histogram that ignores the inputs. (We leave out the paper's `vem`, which
# takes seconds for each fold.)

# %%
result = vemlib.compare(x, y, {"vem": None}, progress=False)
result

# %% [markdown]
# **Guess first.** The network has beaten least squares. Must it do so again if we only change the seed, which
# shuffles the rows into other folds? (To save time, the committee sits this one out.)

# %%
reshuffled = vemlib.compare(x, y, {"vem": None, "committee": None}, seed=2, progress=False)
reshuffled

# %% [markdown]
# They have changed places. In NLPD only the histogram is clearly behind, but look at the network's coverage
# too. A score is a mean over a sample of birds, and has a standard error
# like any mean. For two models, take the difference $\Delta_t$ between their NLPDs on each bird. Then
#
# $${\text{gap} = \frac{1}{T} \sum_t \Delta_t,} \qquad {\text{standard error} = \frac{\operatorname{sd}(\Delta)}{\sqrt{T}} .}$$
#
# We build this ourselves, and add a question that matters to the team. A penguin's sex is hard to see, and
# Gorman found it from a blood sample. Is it worth knowing?


# %%
def cross_validate(learn, x):
    """Each bird's NLPD and PIT, from a fit that has not seen it. The folds are those of `compare`."""
    found = pd.DataFrame(np.nan, x.index, ["nlpd", "pit"])
    for held in np.array_split(np.random.default_rng(0).permutation(x.index), 5):
        prediction = learn(x.drop(held), y.drop(held)).predict(x.loc[held])
        found.loc[held, "nlpd"] = scores.nlpd(prediction, y[held], each=True)
        found.loc[held, "pit"] = scores.pit(prediction, y[held])
    return found


def committee(x, y):
    return vemlib.fit(x, y, **quietly)


def gap(first, second):
    return np.mean(first - second), np.std(first - second, ddof=1) / np.sqrt(len(first))


full, no_sex = cross_validate(committee, x), cross_validate(committee, x.drop(columns="sex"))
linear = cross_validate(baselines.linear, x)
print(f"the committee's NLPD:    {full.nlpd.mean():.3f} ± {stats.sem(full.nlpd):.3f}")
print("least squares, less it: {:+.3f} ± {:.3f}".format(*gap(linear.nlpd, full.nlpd)))
print("without sex, less it:   {:+.3f} ± {:.3f}".format(*gap(no_sex.nlpd, full.nlpd)))

# %% [markdown]
# Each difference is much surer than the score itself. An odd bird is odd for both models, and that part
# cancels when we subtract **bird by bird**. So never compare two scores by their separate error bars.
#
# - Least squares is well within two standard errors of the committee. That is a **tie**. It does not show
#   that they are equal, only that any difference is small. On this table a line is enough, as the committee's
#   own weights told us.
# - Going without the sex costs about 0.1 nats, which is over two standard errors. That is probably **real**.
#   Is it large? For Gaussians, a gap of 0.1 means a band that is $e^{0.1}$ times as wide, or about 10% wider.
#   Whether that is worth a blood test is for the team to say.
#
# Treat the two standard errors as a rule of thumb. The formula takes the rows to be independent and the
# fitted models to be fixed. But these birds were caught in pairs at their nests, and other folds give other
# fits, so it tends to be too small. And among twenty
# comparisons of equal models, expect one to pass by chance.
#
# ## 8. Check calibration, by group too
#
# A good score does not make the band honest. From each bird's held-out PIT we can read whether it lay in the
# 95% band, in the 50% band, and above the median. A share that should be $q$, among $n$ birds, has the standard
# error $\sqrt{q (1 - q) / n}$.
#
# **Guess first.** The model without sex has the worse score. Will its 95% band hold too few birds?

# %%
groups = {"all": table.index, **table.groupby("species").groups, **table.groupby("sex").groups}
targets = {"in the 95% band": 0.95, "in the 50% band": 0.5, "above the median": 0.5}


def shares(pit):
    events = np.column_stack([abs(pit - 0.5) < 0.475, abs(pit - 0.5) < 0.25, pit > 0.5])
    events = pd.DataFrame(events, pit.index, list(targets))
    return pd.DataFrame({name: events.loc[rows].mean() for name, rows in groups.items()}).T


with_sex, without_sex = shares(full.pit), shares(no_sex.pit)
sizes = np.array([len(rows) for rows in groups.values()])
errors = pd.DataFrame({name: np.sqrt(q * (1 - q) / sizes) for name, q in targets.items()}, list(groups))

# %% tags=["figure"] alt="Three shares for all the birds, each species and each sex, against grey bars that show what chance allows. Nearly all lie within the bars. But for the model without sex, too few females and too many males lie above the median. For the full model, Chinstraps in the 50% band are at the low edge."
# Draw the figure.
fig, axes = plt.subplots(1, 3, figsize=(10, 3.8), sharey=True)
labels = [f"{name} ({size})" for name, size in zip(groups, sizes, strict=True)]
for ax, (name, q) in zip(axes, targets.items(), strict=True):
    low, high = q - 2 * errors[name], np.minimum(q + 2 * errors[name], 1)
    ax.barh(labels, high - low, 0.7, low, color=palette.MUTED, alpha=0.3, label="± 2 standard errors")
    ax.axvline(q, color=palette.TRUTH, linestyle="--", label="if calibrated")
    ax.plot(with_sex[name], labels, "o", color=palette.FIT, label="all inputs")
    ax.plot(without_sex[name], labels, "D", color=palette.OTHER, mfc="none", ms=8, label="without sex")
    ax.set(xlabel=f"share {name}", xlim=(0.8, 1) if q > 0.9 else (0.25, 0.75))
    ax.xaxis.set_major_formatter("{x:.0%}")
    ax.locator_params(axis="x", nbins=5)
ax.invert_yaxis()
fig.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4)
plt.show()

# %% [markdown]
# No: over all the birds both models are calibrated. The weaker one knows less, and its band is wider. But look
# at the sexes in the last panel. It guesses too high for females and too low for males, and the two errors
# cancel in the total. Anyone who used its estimates to compare the sexes would be misled. **Check the groups
# that your reader cares about, even those that are not inputs.**
#
# For the full model, the Chinstraps' 50% band is at the edge of what chance allows. Among 18 checks we expect
# about one such, so we note it and change nothing. See also how long the grey bars are: with 44 Chinstraps, a
# "95%" band that really held 90% would usually pass.
#
# ## 9. Say what the band means
#
# Here is one bird three times: as a female Gentoo, with its sex unknown, and labelled as a species that is not
# in the table.

# %%
bird = {"island": "Biscoe", "bill_length_mm": 46, "bill_depth_mm": 14.5, "flipper_length_mm": 214}
asked = pd.DataFrame({"species": ["Gentoo", "Gentoo", "Emperor"], "sex": ["female", None, "female"], **bird})
answer = fit.predict(asked)
low, high = answer.interval(0.95)
grams = {"median": answer.median(), "from": low, "to": high}
grams |= {"aleatoric sd": answer.noise_std(), "epistemic sd": answer.curve_std()}
pd.DataFrame(grams, ["female Gentoo", "Gentoo, sex unknown", "female Emperor"]).round(-1).astype(int)

# %% [markdown]
# The first row says: *of birds like ours with these measurements, about 19 in 20 weigh between these limits.*
# It is a band for **one new bird**, and not for the mean of such birds. Nearly all of it is aleatoric, so
# weighing more penguins would hardly narrow it. Only a more telling input would.
#
# A missing cell widens the band, as it should. (`vemlib` counts that part as epistemic, since finding out the
# sex would remove it.) The last band is wider still, and yet absurd: an emperor penguin is several times as
# heavy as any bird here. The model can only suppose that a new species is like the three that it knows.
# **No band covers a population that the table does not represent.**
#
# ## 10. Open the test, and report
#
# All our choices are made. We open 2009, and report whatever it says.

# %%
forecast, mass = fit.predict(locked), locked.body_mass_g.to_numpy()
inside = scores.coverage(forecast, mass, each=True).astype(bool)
lower, upper = forecast.interval(0.95)
residual = mass - forecast.mean()
rivals = {"least squares": baselines.linear(x, y), "histogram": baselines.histogram(y)}
ours = scores.nlpd(forecast, mass, each=True)
behind = {name: gap(scores.nlpd(one.predict(locked), mass, each=True), ours) for name, one in rivals.items()}

# %% tags=["figure"] alt="The true mass of each bird of 2009 against its predicted median, with its 95% band as a thin vertical line. The points follow the diagonal, and a handful lie just outside their bands."
# Draw the figure.
median = forecast.median()
fig, ax = plt.subplots(figsize=(9, 3.9))
ax.vlines(median, lower, upper, color=palette.FIT, alpha=0.3, label="95% band for one new bird")
ax.plot(median[inside], mass[inside], "o", color=palette.DATA, ms=4, label="a bird of 2009")
ax.plot(median[~inside], mass[~inside], "X", color=palette.TEST, ms=8, label="outside its band")
ax.set(xlabel="predicted median (g)", ylabel="body mass (g)")
ax.legend()
plt.show()

# %% [markdown]
# That figure and the text below are the whole report. The folded cell fills in the results, so that
# none is copied by hand.

# %% tags=["figure"]
# Write the report.
half, (cost, cost_error) = np.mean(upper - lower) / 2, gap(no_sex.nlpd, full.nlpd)
held = pd.Series(inside).groupby(locked.species.to_numpy()).agg(["sum", "size"])
by_species = ", ".join(f"{count} of {size} {name}s" for name, count, size in held.itertuples())
report = f"""
> ### A penguin's mass without scales
>
> **Answer.** Species, island, sex, bill and flipper give one bird's mass to within about {round(half, -1):.0f} g, 19 times in 20.
> A female Gentoo with a flipper of 214 mm and a bill of 46 by 14.5 mm weighs {round(low[0], -1):,.0f} to {round(high[0], -1):,.0f} g.
>
> **Data.** {len(raw)} adults near Palmer Station (Gorman, Williams and Fraser 2014; CC0), less
> {len(raw) - len(weighed)} that were not weighed. We learnt from the {len(table)} of 2007 and 2008, of which
> {x.sex.isna().sum()} are of unknown sex, and tested once on the {len(locked)} of 2009. Each ± below is a standard error.
>
> **Model.** The default committee of `vemlib`: a stacked mixture of lines, additive models and networks. The
> island adds next to nothing. Without the sex, the cross-validated NLPD is {cost:.2f} ± {cost_error:.2f} nats worse.
>
> **Comparison.** In 2009 its NLPD, with mass in grams, was {ours.mean():.2f}. A histogram's differed by
> {behind["histogram"][0]:+.2f} ± {behind["histogram"][1]:.2f}, and that of least squares by
> {behind["least squares"][0]:+.3f} ± {behind["least squares"][1]:.3f}. So least squares would serve as well.
>
> **Calibration.** The 95% band held {inside.mean():.0%} of those birds, where a calibrated one would
> hold 95% ± {np.sqrt(0.95 * 0.05 / len(mass)):.0%}. It held {by_species}: the first
> of these is on the low side. On average the birds were
> {-residual.mean():.0f} ± {residual.std() * np.sqrt(1 / len(mass) + 1 / len(y)):.0f} g lighter than predicted,
> counting the fit's own error too. That may be chance, or seasons may differ.
>
> **Limits.** The band is for one adult of these three species, at these colonies, in the nesting season. An
> error that a whole season shares does not average out, so do not use these estimates to track a colony's mean
> mass from year to year. One test season cannot tell how large such errors get.
"""
Markdown(report.replace(" -", " −"))

# %% tags=["claim"]
# Check what the text claims.
assert (len(raw), len(weighed), len(groups["Chinstrap"]), with_sex.size) == (344, 342, 44, 18)
assert y.corr(x.bill_depth_mm) < -0.3
assert all(one.body_mass_g.corr(one.bill_depth_mm) > 0.3 for _, one in table.groupby("species"))
assert "sex (±200)" in " ".join(summary.split()) and "nothing depends on island" in summary
assert np.allclose(member(sine, new_sine, 3)[0], refitted)
assert np.log(crude).mean(axis=1).argmax() == 0 and rho.argmin() == 0
assert np.log(rho @ crude).mean() > np.log(crude[0]).mean() + 0.1
assert np.allclose(steady_stack(densities, is_line), stacking.weights(densities, is_line))
assert np.allclose(steady_stack(densities, is_line), [weight for *_, weight in fit.members], atol=0.05)
assert sum(weight for shape, _, weight in fit.members if shape == "line") > 0.6
copied = stack(crude[[0, 1, 2, 2]], iterations=2000)
assert np.allclose([*copied[:2], copied[2:].sum()], rho, atol=1e-3)

assert all(np.mean(winner == best) < 0.5 for winner, _, best in trials.values())
assert np.mean(trials[10][0] < trials[10][1]) > 0.5
few, more = (gap(*trials[size][:2]) for size in (10, 30))
assert few[0] > 2 * few[1] and 0 < more[0] < 0.02 and trials[10][0].max() > 1.5 * trials[10][1].max()

assert result.table.nlpd["network"] < result.table.nlpd["linear"] and reshuffled.table.index[0] == "linear"
assert all(
    one.table.nlpd_gap["histogram"] > 10 * one.table.nlpd_error["histogram"] for one in (result, reshuffled)
)
assert reshuffled.table.coverage["network"] < 0.95 - 2 * errors["in the 95% band"]["all"]
tie, tie_error = gap(linear.nlpd, full.nlpd)
assert abs(tie - (result.table.nlpd["linear"] - result.table.nlpd["committee"])) < 0.002  # ours is compare's
assert abs(tie) < tie_error and max(tie_error, cost_error) < 0.7 * stats.sem(full.nlpd)
assert abs(cost - 0.1) < 0.015 and cost > 2 * cost_error and abs(np.exp(cost) - 1.1) < 0.015

z_with, z_without = ((one - pd.Series(targets)) / errors for one in (with_sex, without_sex))
assert z_with.loc["all"].abs().max() < 2 and z_without.loc["all"].abs().max() < 2
assert z_without["above the median"]["female"] < -2 and z_without["above the median"]["male"] > 2
assert -2.8 < z_with["in the 50% band"]["Chinstrap"] < -1.4 and (z_with.abs() > 2).sum().sum() <= 1
assert stats.binom.sf(44 * (0.95 - 2 * errors["in the 95% band"]["Chinstrap"]), 44, 0.9) > 0.6

assert answer.noise_std()[0] > 0.95 * answer.std()[0] and np.all(np.diff(high - low) > 0) and high[2] < 7000
assert answer.curve_std()[1] > 2 * answer.curve_std()[0]
assert abs(behind["least squares"][0]) < 2 * behind["least squares"][1]
assert behind["histogram"][0] > 5 * behind["histogram"][1]
assert held.loc["Adelie", "sum"] < 0.92 * held.loc["Adelie", "size"]
assert (
    abs(inside.mean() - 0.95) < 0.04
    and 1 < -residual.mean() / (residual.std() * np.sqrt(1 / len(mass) + 1 / len(y))) < 2.5
)

# %% [markdown]
# ## Your project
#
# Choose a table with at least 200 rows, a measured target, and a category among its inputs. You must be allowed
# to use it. Name somebody who would want that target predicted, and the decision that hangs on it. If you have no
# table, predict the penguins' `bill_length_mm`, for a team that cannot tell the species apart.
#
# Hand in **one page**, with at most 400 words and one figure, and **one notebook** that runs from the raw file to
# every number on that page. Allow about six hours. You are not marked on how low your NLPD is. A tie with least
# squares, or a band that fails, can earn full marks if you find it and say so.
# Write both the page and the notebook in the [project sheet](exercises/project.ipynb), which has a place
# for each part below.
#
# | Part | Full marks for | Points |
# |---|---|---|
# | Question | A reader and a decision (2). Only inputs that would be known in time (2). | 4 |
# | Look | The source and its terms (1). A figure, and what it taught you (2). Every gap and dropped row accounted for (2). | 5 |
# | Test | A split that resembles the use, and respects time or groups (3). Opened once, after all choices (2). | 5 |
# | Fit | Each column read as you meant it (2). What the members and their weights say about your data (2). | 4 |
# | Compare | Least squares, a histogram, and a rival from lesson 13, on the same rows (3). Paired standard errors (2). Ties called ties (2). | 7 |
# | Calibration | Held-out coverage at two levels (2), and in groups chosen beforehand (2), beside what chance allows (2). | 6 |
# | Meaning | One prediction in words and units (2). Its aleatoric and epistemic parts (1). A case where it must not be used (2). | 5 |
# | Report | The answer comes first, and the page keeps its limits (2). The notebook runs afresh, and gives its numbers (2). | 4 |
# | **Total** | | **40** |
#
# ## Recap
#
# - Decide on the rows, the columns and the test before you fit.
# - Dividing by one minus the leverage turns one fit into $T$ leave-one-out predictions.
# - The member with the best score need not predict best. Stacking insures against a bad pick, and can make a
#   shape that no member has.
# - A difference in score needs its paired standard error. Within two of them, call it a tie. That shows a
#   small difference only if the error is small too.
# - Check calibration by group, and say whom the band is for.
#
# ## Test yourself
#
# <details><summary>1. A point has a leverage of 0.9 and a residual of 0.1. Is it well predicted?</summary>
#
# We cannot conclude that. Left out, its residual is $0.1 / (1 - 0.9) = 1$. The curve is close only because it
# followed the point.
#
# </details>
#
# <details><summary>2. You add an exact copy of one member. What does plain stacking do?</summary>
#
# The two share the weight that the one had, and the best mixture is unchanged. So a small weight need not mean a
# poor member. Equal weights would give that model a second vote.
#
# </details>
#
# <details><summary>3. Your model leads by 0.02 nats on 200 rows, with a standard error of 0.02. How many rows might settle it?</summary>
#
# The error falls as $1 / \sqrt{T}$, so 800 rows would halve it, and make the lead two standard errors. But if the
# true lead is 0.02, you would then pass that mark only half the time. And it may well be zero. Ask first whether
# a band that is 2% narrower would matter.
#
# </details>
#
# <details><summary>4. After seeing 2009, you subtract its mean error from every prediction, and report the better score. What is wrong?</summary>
#
# The test has become training data, so its score now flatters you. The change may be wise, but only another season
# can test it.
#
# </details>
#
# ## Further reading
#
# - Y. Yao, A. Vehtari, D. Simpson and A. Gelman (2018), "Using stacking to average Bayesian predictive
#   distributions", *Bayesian Analysis* 13(3). The committee's weights, and why they are not posterior
#   probabilities.
# - A. Vehtari, A. Gelman and J. Gabry (2017), "Practical Bayesian model evaluation using leave-one-out
#   cross-validation and WAIC", *Statistics and Computing* 27(5). Leave-one-out from posterior samples, with
#   paired standard errors.
# - Y. Bengio and Y. Grandvalet (2004), "No unbiased estimator of the variance of K-fold cross-validation",
#   *Journal of Machine Learning Research* 5. Why those errors are only a guide.
# - T. Gneiting, F. Balabdaoui and A. E. Raftery (2007), "Probabilistic forecasts, calibration and sharpness",
#   *Journal of the Royal Statistical Society B* 69(2). The aim of it all: bands as narrow as calibration allows.
# - K. B. Gorman, T. D. Williams and W. R. Fraser (2014), "Ecological sexual dimorphism and environmental
#   variability within a community of Antarctic penguins (genus *Pygoscelis*)", *PLoS ONE* 9(3). How and why our
#   table was made.
#
# Previous: [13. The rivals](13_the_rivals.ipynb) · Practise:
# [exercise sheet 14](exercises/14_a_project.ipynb) · [Back to the start](00_start_here.ipynb)
