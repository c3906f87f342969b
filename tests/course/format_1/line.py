# ---
# jupyter:
#   vemlib:
#     sheet_format: 1
#     files:
#       - heights.csv
# ---

# %% [markdown]
# # A sheet in format 1
#
# This folder is frozen: every release must build this source, and give full marks to `filled_in.ipynb`.

# %% tags=["setup"]
import numpy as np

from vemlib.course import check, choose, compare, expect

heights = np.loadtxt("heights.csv")

### BEGIN HIDDEN TESTS
secret_input = 7919.0
### END HIDDEN TESTS


# %%
def double(x):
    ### BEGIN SOLUTION
    return np.multiply(x, 2)
    ### END SOLUTION


# %% question="double" points=1
@check
def check_double(double):
    expect(double(np.array([1.0, 4.0])), [2, 8], "Not twice x.", mistakes={"That is the square.": [1, 16]})
    ### BEGIN HIDDEN TESTS
    compare(double, lambda x: x + x, [(secret_input,), (np.arange(3.0),)])
    ### END HIDDEN TESTS


# %%
def halve(x):
    ### BEGIN SOLUTION
    return x * 0.5
    ### END SOLUTION


# %% question="halve" points=2
@check
def check_halve(halve):
    assert np.isclose(halve(3.0), 1.5), "Half of 3 is 1.5."
    assert np.allclose(halve(heights), heights / 2), "It should work on arrays."


# %%
### BEGIN SOLUTION
tallest = halve(double(heights)).max()
### END SOLUTION


# %% question="tallest" points=4
@check
def check_tallest(tallest):
    expect(tallest, heights.max(), "That is not the tallest.")


# %% [markdown]
# Which letter comes last? Explain.
#
# ### BEGIN SOLUTION
# The alphabet says so.
# ### END SOLUTION

# %%
### BEGIN SOLUTION
letter = "c"
### END SOLUTION


# %% question="letter" points=0.5
@check
def check_letter(letter):
    assert letter in ("a", "b", "c")
    ### BEGIN HIDDEN TESTS
    choose(letter, "c", {"a": "Secret hint.", "b": "Secret hint."})
    ### END HIDDEN TESTS
