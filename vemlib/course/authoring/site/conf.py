"""Sphinx's settings for the site."""

from docutils import nodes
from sphinx.application import Sphinx

from vemlib.course.authoring.site.paths import BUILD_DIRECTORY
from vemlib.explore import palette

project = html_title = "vemlib"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx.ext.githubpages"]
extensions += ["vemlib.course.authoring.site.katex_extension"]

nb_execution_mode = "off"  # `vemlib build` has run the lessons
nb_code_prompt_show, nb_code_prompt_hide = "Show the code that draws this", "Hide the code"
myst_enable_extensions = ["dollarmath", "attrs_block"]
myst_dmath_double_inline = True
myst_heading_anchors = 3
myst_update_mathjax = False
html_math_renderer = "katex"
smartquotes = False  # they would turn an option's two hyphens into a dash

default_role = "code"
autodoc_typehints = "none"  # the docstrings give the types, with their shapes
autodoc_member_order = "bysource"
autodoc_default_options = {
    "exclude-members": "set_fit_request, set_predict_request, set_score_request"
}  # scikit-learn's own
napoleon_use_ivar = True
napoleon_use_param = napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_static_path = [str(BUILD_DIRECTORY / "static")]
html_css_files = ["site.css"]
html_js_files = [("site.js", {"defer": "defer"})]
html_favicon = str(BUILD_DIRECTORY / "static" / "icon.svg")
html_copy_source = html_show_copyright = html_use_index = html_domain_indices = False
pygments_style, pygments_dark_style = "xcode", "github-dark"


def make_css_variables(
    theme_colours: dict[str, str], link_colour: str, muted_colour: str, background_colour: str
) -> dict[str, str]:
    """Return a theme's CSS variables. `theme_colours` maps each colour of the palette to the theme's own."""
    variables = dict.fromkeys(
        ["color-brand-primary", "color-brand-content", "color-brand-visited"], link_colour
    )
    variables |= {"color-foreground-muted": muted_colour, "color-background-primary": background_colour}
    return variables | {f"vem-{colour[1:]}": replacement for colour, replacement in theme_colours.items()}


html_theme_options = {
    "top_of_page_buttons": [],
    "light_css_variables": make_css_variables(
        {colour: colour for colour in palette.DARK_THEME_COLOURS}, "#00629b", "#566070", "#ffffff"
    ),
    "dark_css_variables": make_css_variables(palette.DARK_THEME_COLOURS, "#6cbcf7", "#a3acb8", "#141414")
    | {"vem-invert": "0.92", "vem-hue-rotation": "180deg"},
}


def replace_double_hyphens(_: Sphinx, page: nodes.document) -> None:
    """Replace autodoc's two hyphens after a parameter with an en dash, since smart quotes are off."""
    for paragraph in page.findall(nodes.paragraph):
        for index, child in enumerate(paragraph.children):
            if isinstance(child, nodes.Text) and " -- " in child:
                paragraph[index] = nodes.Text(child.replace(" -- ", " \N{EN DASH} "))


def set_notebook_output_directory(app: Sphinx) -> None:
    """Make MyST-NB write its copies of the notebooks to the build directory. It has no setting for that."""
    vars(app.env)["mystnb_config"].output_folder = str(BUILD_DIRECTORY / "notebooks")


def setup(app: Sphinx) -> None:
    """Register the event handlers. Sphinx calls this."""
    app.connect("builder-inited", set_notebook_output_directory, priority=900)
    app.connect("doctree-read", replace_double_hyphens)
