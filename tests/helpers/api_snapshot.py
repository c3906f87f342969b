"""Describe public names as JSON values, so that one release can be compared with another."""

import inspect
import pkgutil
from functools import cache
from numbers import Number
from operator import attrgetter

import numpy as np

import vemlib
from vemlib import baselines, datasets, explore, polynomial
from vemlib.explore.drawing import History, Scene
from vemlib.explore.explorers._posteriors import Model
from vemlib.likelihoods import LIKELIHOODS
from vemlib.sklearn import VEMRegressor

DATA = datasets.williams(32, seed=0)


@cache
def make_examples():
    """Return one instance of each class whose attributes the manual and the lessons use."""
    x, y = DATA.x, DATA.y
    fit = vemlib.fit(x, y, "vem", iterations=3, validation=(x, y))
    committee_fit = vemlib.fit(x, y)
    scene = Scene.of("sine", 10, 0)
    picture = explore.curve_fitting.picture()
    return {
        "data": DATA,
        "real_data": datasets.motorcycle(),
        "table": datasets.read_table(b"a,b\n1,2\n3,5\n4,9\n"),
        "fit": fit,
        "state": fit.state,
        "tau": fit.state.tau,
        "standard_data": fit.data,
        "network": fit.state.mean,
        "laplace_network": vemlib.fit(x, y, "vem-full", iterations=3, restarts=1).state.mean,
        "likelihood": LIKELIHOODS["gaussian"],
        "prediction": fit.predict(x),
        "histogram_prediction": baselines.histogram(y).predict(x),
        "polynomial": polynomial.fit(x, y, 1),
        "posterior": polynomial.bayesian(x, y, 1, prior_std=1, noise_std=1),
        "selection": polynomial.select(x, y, polynomial.hold_out(32, 8), degrees=[1]),
        "regressor": VEMRegressor(),
        "scene": scene,
        "history": History(iter([fit]), scene, 1),
        "explorer": explore.vem,
        "picture": picture,
        "panel": picture.panels[0],
        "sampler_model": Model(x, y, 2),
        "comparison": vemlib.compare(x, y, {"a": baselines.linear, "b": baselines.linear}, folds=2),
        "committee_fit": committee_fit,
        "committee": committee_fit.data.committee,
        "member": committee_fit.data.committee.members[0],
    }


def resolve_name(name):
    """Return the object for a dotted path that starts with `vemlib` or with the key of an example."""
    root, _, attribute = name.partition(".")
    return pkgutil.resolve_name(name) if root == "vemlib" else attrgetter(attribute)(make_examples()[root])


def describe_parameters(function):
    """Return each parameter's name, kind and default. A default that is not a literal is given as `...`."""
    return [
        ["", parameter.kind.name, "()"]  # the name of *args or **kwargs is not part of a call
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        else [parameter.name, parameter.kind.name, describe_default(parameter.default)]
        for parameter in inspect.signature(function).parameters.values()
    ]


def describe_default(default):
    if default is inspect.Parameter.empty:
        return "required"
    return repr(default) if isinstance(default, str | Number | None) else "..."


def call_with_example_arguments(function):
    """Call `function`, with a fixed value for each required parameter. Raise `KeyError` if one has none."""
    arguments = {
        "x": DATA.x,
        "y": DATA.y,
        "q": 0.3,
        "confidence": 0.9,
        "level": 0.9,
        "degree": 3,
        "size": 12,
        "prior_std": 2.0,
        "noise_std": 0.5,
        "prediction": make_examples()["prediction"],
    }
    required = [name for name, _, default in describe_parameters(function) if default == "required"]
    return function(*(arguments[name] for name in required))


def extract_numbers(value):
    """Return the numbers that characterise `value`, as an array, or None if it is not numeric."""
    if isinstance(value, datasets.Dataset):
        return np.column_stack([value.x, value.y]).astype(float)
    if hasattr(value, "cdf") and not inspect.isclass(value):
        return np.stack([value.mean(), value.std()])
    if isinstance(value, polynomial.Polynomial | polynomial.Posterior):
        return extract_numbers(value.predict(DATA.x))
    if isinstance(value, Number | np.ndarray | tuple) and np.asarray(value).dtype.kind in "biuf":
        return np.asarray(value, dtype=float)
    return None


def summarise_numbers(value):
    """Return the shape of `value`'s numbers, then their first, their last and their root mean square."""
    numbers = extract_numbers(value)
    return [*numbers.shape, numbers.flat[0], numbers.flat[-1], np.sqrt(np.mean(numbers**2))]
