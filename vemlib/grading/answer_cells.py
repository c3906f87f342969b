"""Convert notebook cells to the form in which an answer is stored and displayed."""

from base64 import b64encode
from contextlib import suppress
from typing import Any

from vemlib.course.authoring import solution_regions
from vemlib.grading.models import AnswerCell
from vemlib.grading.notebook_reader import NotebookCell, is_code_cell

IMAGE_MIME_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml")
MAX_OUTPUT_CHARACTERS = 5000


def to_answer_cell(cell: NotebookCell) -> AnswerCell:
    """Return the source, attachments and outputs of `cell`, without solution markers or malformed parts."""
    lines = [
        line for line in cell["source"].split("\n") if not solution_regions.MARKER_PATTERN.fullmatch(line)
    ]
    return {
        "kind": "code" if is_code_cell(cell) else "markdown",
        "source": "\n".join(lines),
        "pictures": extract_attached_images(cell),
        "outputs": extract_outputs(cell),
    }


def extract_attached_images(cell: NotebookCell) -> dict[str, str]:
    """Return a data URL for each attached image, by its reference. Return none if any is malformed."""
    try:
        urls = {name: to_image_url(bundle) for name, bundle in cell.get("attachments", {}).items()}
    except (AttributeError, TypeError):
        return {}
    return {f"attachment:{name}": url for name, url in urls.items() if url}


def extract_outputs(cell: NotebookCell) -> list[dict[str, str]]:
    """Return each output of `cell` as an image or as truncated text, up to the first malformed one."""
    outputs = []
    with suppress(AttributeError, TypeError):
        for output in cell.get("outputs", []):
            bundle = output.get("data", {})
            text = "".join(output.get("text") or bundle.get("text/plain") or output.get("evalue") or "")
            if url := to_image_url(bundle):
                outputs.append({"picture": url})
            elif text:
                outputs.append({"text": text[:MAX_OUTPUT_CHARACTERS]})
    return outputs


def to_image_url(bundle: dict[str, Any]) -> str:
    """Return the image in a MIME bundle as a data URL, or an empty string if it has no image."""
    for mime_type in IMAGE_MIME_TYPES:
        if content := "".join(bundle.get(mime_type, "")):
            if content.lstrip().startswith("<"):  # Jupyter stores SVG as text, and other images as base64
                encoded = b64encode(content.encode(errors="replace")).decode()
            else:
                encoded = "".join(content.split())
            return f"data:{mime_type};base64,{encoded}"
    return ""
