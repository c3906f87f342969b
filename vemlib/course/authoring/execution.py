"""Execute a notebook, and store outputs that are machine-independent and readable without a kernel."""

import base64
import html
import io
import re
import subprocess
import sys
from pathlib import Path

from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat import NotebookNode
from PIL import Image

from vemlib.course.authoring import sources
from vemlib.course.kernels import create_kernel_manager
from vemlib.course.terminal import strip_escape_sequences

WIDGET_MIME_TYPE = "application/vnd.jupyter.widget-view+json"
STATIC_IMAGE_CSS_CLASS = "vem-still"
OBJECT_ADDRESS_PATTERN = re.compile(r" at 0x[0-9a-fA-F]+>")
CELL_TIMEOUT_SECONDS = 600


def execute_notebook(notebook: NotebookNode, working_directory: Path) -> None:
    """Run `notebook` and store its cleaned outputs in it. Raise `ValueError` at the first invalid output."""

    def on_cell_executed(cell: NotebookNode, **_: object) -> None:
        try:
            clean_outputs(cell, working_directory)
        except ValueError as error:
            message = f"the cell that starts {sources.quote_first_line(cell.source)} {error}"
            raise ValueError(strip_escape_sequences(message)) from None

    client = NotebookClient(
        notebook,
        km=create_kernel_manager(AsyncKernelManager),
        timeout=CELL_TIMEOUT_SECONDS,
        allow_errors=True,
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
        on_cell_executed=on_cell_executed,
    )
    try:
        # The kernel echoes to its own streams what a subprocess or a C library prints in a cell.
        client.execute(
            cwd=str(working_directory), cleanup_kc=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
    except (CellTimeoutError, DeadKernelError) as error:
        raise ValueError(strip_escape_sequences(str(error))) from None
    notebook.metadata.update(sources.KERNEL_METADATA)  # removes the local Python version


def clean_outputs(cell: NotebookNode, working_directory: Path) -> None:
    """Remove the widgets from the outputs of `cell`, and compress its images.

    Raise `ValueError` if an output must not be stored. The message is a predicate whose subject is the cell.
    """
    reject_errors_and_warnings(cell)
    remove_widget_outputs(cell)
    if cell.outputs and "claim" in sources.get_tags(cell):
        raise ValueError('has output, but a cell tagged "claim" is collapsed and must show nothing')
    for output in cell.outputs:
        if "image/png" in output.get("data", {}):
            alt_text = cell.metadata.get("alt") or output.metadata.get("image/png", {}).get("alt")
            convert_to_static_image(output, alt_text)
        else:
            reject_machine_specific_text(output, working_directory)


def reject_errors_and_warnings(cell: NotebookNode) -> None:
    """Raise `ValueError` if `cell` raised an exception or wrote to stderr."""
    for output in cell.outputs:
        if output.output_type == "error":
            raise ValueError("failed:\n" + "\n".join(output.traceback))
        if output.get("name") == "stderr":
            raise ValueError(f"gave a warning or a progress bar on stderr:\n{output.text}")


def remove_widget_outputs(cell: NotebookNode) -> None:
    """Remove the widget outputs of `cell`, or raise `ValueError` unless each has a static image as fallback."""
    # An explorer displays its widget and then a static image. Only the image is stored.
    widgets = [output for output in cell.outputs if WIDGET_MIME_TYPE in output.get("data", {})]
    static_image_count = sum(
        STATIC_IMAGE_CSS_CLASS in output.get("data", {}).get("text/html", "") for output in cell.outputs
    )
    if len(widgets) > static_image_count:
        raise ValueError("shows a widget that has no static image for readers without a kernel")
    cell.outputs = [output for output in cell.outputs if output not in widgets]


def reject_machine_specific_text(output: NotebookNode, working_directory: Path) -> None:
    """Raise `ValueError` if the text of `output` contains a memory address or a local path."""
    text = output.get("text") or output.get("data", {}).get("text/plain", "")
    if OBJECT_ADDRESS_PATTERN.search(text):
        raise ValueError(f"shows {text[:80]}: end it with plt.show(), or assign the value")
    if any(str(path) in text for path in (working_directory, Path(sys.prefix, "lib"))):
        raise ValueError(f"shows a local path:\n{text}")


def convert_to_static_image(output: NotebookNode, alt_text: str | None) -> None:
    """Replace the data of a figure or explorer `output` with a compressed PNG that has `alt_text`."""
    if not alt_text:
        raise ValueError('draws a figure, so its header needs a description: # %% alt="What it shows."')
    png_base64 = compress_png(output.data["image/png"])
    image_metadata = {"alt": alt_text}
    width_attribute = ""
    original_metadata = output.metadata.get("image/png", {})
    if "width" in original_metadata:
        image_metadata["width"] = original_metadata["width"]
        width_attribute = f' width="{original_metadata["width"]}"'
    # JupyterLab and nbconvert's default template ignore a PNG's metadata, but prefer HTML to a PNG.
    tag = f'<img alt="{html.escape(alt_text)}"{width_attribute} src="data:image/png;base64,{png_base64}">'
    output.data = {"image/png": png_base64, "text/html": tag, "text/plain": alt_text}
    output.metadata = {"image/png": image_metadata}


def compress_png(png_base64: str) -> str:
    """Return a base64 PNG on a white background in 256 colours, which reduces a plot to a third of its size."""
    image = Image.open(io.BytesIO(base64.b64decode(png_base64))).convert("RGBA")
    opaque_image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    buffer = io.BytesIO()
    opaque_image.quantize(256, Image.Quantize.MAXCOVERAGE).save(buffer, "PNG", optimize=True)
    return base64.b64encode(buffer.getvalue()).decode("ascii")
