"""Every public function and class has a numpydoc docstring, with an example that runs on its own."""

import doctest
import inspect
import pkgutil
import re

import matplotlib.pyplot as plt
import pytest

from vemlib.course.authoring.site.api_reference import collect_public_objects

METHOD_PATHS = [
    "vemlib.Fit.predict",
    "vemlib.Fit.summary",
    "vemlib.Fit.plot",
    "vemlib.explore.drawing.Scene.of",
]
PUBLIC_OBJECTS = {
    path: value
    for path, value in collect_public_objects().items()
    if inspect.isclass(value) or inspect.isroutine(value)
} | {path: pkgutil.resolve_name(path) for path in METHOD_PATHS}
for_each_public_path = pytest.mark.parametrize("path", sorted(PUBLIC_OBJECTS))


def get_section_entries(docstring, *titles):
    """Return the unindented lines of the numpydoc sections with these titles."""
    sections = re.findall(rf"^(?:{'|'.join(titles)})\n-+\n(.*?)(?:\n\n|\Z)", docstring, flags=re.M | re.S)
    return re.findall(r"^\S.*", "\n".join(sections), flags=re.M)


@for_each_public_path
def test_numpydoc_names_every_parameter_and_gives_shapes(path):
    value = PUBLIC_OBJECTS[path]
    docstring = inspect.cleandoc(value.__doc__ or "")
    assert get_section_entries(docstring, "Examples")
    if inspect.isclass(value) and "__init__" not in vars(value):
        return  # its parameters are those of its base class
    entries = [line.partition(" : ") for line in get_section_entries(docstring, "Parameters", "Attributes")]
    documented_types = {
        name: type_text for names, _, type_text in entries for name in re.findall(r"\w+", names)
    }
    signature = inspect.signature(value)
    parameter_names = signature.parameters.keys() - {"self"}
    if hasattr(value, "__dataclass_fields__"):
        parameter_names &= value.__annotations__.keys()  # inherited fields are documented in the base class
    for name in parameter_names:
        assert name in documented_types
        if re.search("ndarray|ArrayLike", str(signature.parameters[name].annotation)):
            assert re.search(r"shape|\(|^$|^ndarray$|^callable$|^list of", documented_types[name]), name
    if not inspect.isclass(value) and signature.return_annotation is not None:
        assert get_section_entries(docstring, "Returns", "Yields")


@for_each_public_path
@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
def test_the_example_runs(path):
    # With empty globals, an example has to import everything that it uses, as its reader would.
    example = doctest.DocTestParser().get_doctest(PUBLIC_OBJECTS[path].__doc__ or "", {}, path, None, None)
    plt.switch_backend("agg")
    with plt.rc_context():
        failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
    plt.close("all")
    assert attempted and not failed
