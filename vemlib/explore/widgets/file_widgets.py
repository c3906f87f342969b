"""Widgets to upload a file, select its columns, and download results."""

import base64
from collections.abc import Callable
from html import escape
from mimetypes import guess_type
from typing import Any

import traitlets
from anywidget import AnyWidget

from vemlib.explore.widgets.inputs import read_asset


class UploadButton(AnyWidget):
    """A file upload button. `on_file` receives the name and the content, which is None above `max_bytes`."""

    _esm = read_asset("upload.js")
    max_bytes = traitlets.Int().tag(sync=True)

    def __init__(self, max_bytes: int, on_file: Callable[[str, bytes | None], None]) -> None:
        super().__init__(max_bytes=max_bytes)
        self.on_msg(lambda _, name, buffers: on_file(name, bytes(buffers[0]) if buffers else None))


class Checklist(AnyWidget):
    """A list of checkboxes. Each of `items` has the keys name, note and usable. `value` lists the checked names."""

    _esm = read_asset("checklist.js")
    description = traitlets.Unicode().tag(sync=True)
    items: Any = traitlets.List().tag(sync=True)
    value: Any = traitlets.List().tag(sync=True)


def format_download_link(label: str, file_name: str, content: bytes) -> str:
    """Return an HTML link that downloads `content`, which it embeds as a data URL."""
    extension = file_name.rpartition(".")[2]
    media_type, _ = guess_type(f"file.{extension}")
    url = f"data:{media_type};base64,{base64.b64encode(content).decode()}"
    return f'<a class="vem-download" download="{escape(file_name)}" href="{url}">{label}</a>'
